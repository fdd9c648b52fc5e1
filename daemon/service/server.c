#include "service/server.h"

#include <poll.h>

#include "service/deadline.h"
#include "service/dispatch.h"

enum {
    CONNECTIONS_MAX = 1024,
    CONNECTIONS_PER_USER_MAX = 64,
    CONNECTION_BYTES_MAX = 4 << 20,
    ALL_BYTES_MAX = 16 << 20,
    READ_BYTES = 64 << 10,
};

struct Connection {
    uv_pipe_t pipe;
    uv_shutdown_t shutdown;
    Server *server;
    Peer peer;
    Inbox inbox;
    size_t unsent;   /* what its queued replies cost us */
    bool has_work;   /* the inbox may hold a whole request */
    bool subscribed; /* its call to Watch never ends, so it makes no other */
    bool ending;     /* it gets the replies that are queued, and no more */
    TAILQ_ENTRY(Connection) link;
};

typedef struct Write {
    uv_write_t request;
    size_t cost;
    char bytes[];
} Write;

static uv_stream_t *stream_of(Connection *connection) {
    return (uv_stream_t *)&connection->pipe;
}

static bool is_closing(Connection *connection) {
    return uv_is_closing((uv_handle_t *)&connection->pipe);
}

static void on_closed(uv_handle_t *handle) {
    free(handle->data);
}

static void drop(Connection *connection) {
    if (is_closing(connection))
        return;
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    inbox_done(&connection->inbox);
    uv_close((uv_handle_t *)&connection->pipe, on_closed);
}

static void on_shut_down(uv_shutdown_t *request, int status) {
    (void)status;
    drop(request->handle->data);
}

static void end_after_replies(Connection *connection) {
    if (is_closing(connection))
        return;
    connection->ending = true;
    connection->has_work = false;
    inbox_done(&connection->inbox);
    uv_read_stop(stream_of(connection));
    if (uv_shutdown(&connection->shutdown, stream_of(connection), on_shut_down) < 0)
        drop(connection);
}

static size_t bytes_held(const Connection *connection) {
    return connection->inbox.capacity + connection->unsent;
}

static Connection *largest_holder_past_limit(Server *server) {
    size_t total = 0;
    Connection *largest = NULL;
    Connection *connection = NULL;
    TAILQ_FOREACH (connection, &server->connections, link) {
        total += bytes_held(connection);
        if (!largest || bytes_held(connection) > bytes_held(largest))
            largest = connection;
    }
    return total > ALL_BYTES_MAX ? largest : NULL;
}

static void enforce_total(Server *server) {
    for (Connection *largest; (largest = largest_holder_past_limit(server));)
        drop(largest);
}

static void update(Connection *connection);

static void on_written(uv_write_t *request, int status) {
    Connection *connection = request->handle->data;
    Write *write = (Write *)request;
    connection->unsent -= write->cost;
    free(write);
    if (status < 0)
        drop(connection);
    else
        update(connection);
}

static void send_message(Connection *connection, const char *message) {
    size_t size = strlen(message) + 1;
    Write *write = xcalloc(1, sizeof(Write) + size);
    write->cost = sizeof(Write) + size;
    uv_buf_t buffer = {.base = memcpy(write->bytes, message, size), .len = size};

    if (uv_write(&write->request, stream_of(connection), &buffer, 1, on_written) == 0) {
        connection->unsent += write->cost;
        return;
    }
    free(write);
    drop(connection);
}

static void refuse(Connection *connection, const char *limit) {
    _cleanup_(json_putp) json_object *error =
        varlink_error(GPULIB_INTERFACE ".LimitExceeded", "limit", limit);
    send_message(connection, json_format(error));
    end_after_replies(connection);
}

static void answer_request(Connection *connection, Span request) {
    _cleanup_(arena_done) Arena arena = {0};
    Call call = {&arena, connection->server->options, connection->server->service, &connection->peer};
    Deadline deadline;
    int fd = -1;

    if (connection->peer.is_owner && uv_fileno((uv_handle_t *)&connection->pipe, &fd) == 0) {
        deadline_start(&deadline, fd, HARD_DEADLINE_MILLISECONDS);
        call.deadline = &deadline;
    }
    const char *message = dispatch(&call, (const char *)request.data);
    connection->subscribed = call.subscribes;
    if (call.deadline)
        deadline_stop(&deadline);
    if (message)
        send_message(connection, message);
}

static void serve(Connection *connection) {
    Span request = inbox_take(&connection->inbox);
    connection->has_work = request.data;
    if ((request.data ? request.size : inbox_pending(&connection->inbox)) > REQUEST_BYTES_MAX)
        refuse(connection, "1 MiB in one request");
    else if (request.data)
        answer_request(connection, request);
    /* Finding the inbox empty must not cost its user a turn. */
    if (connection->subscribed || inbox_pending(&connection->inbox) == 0) {
        connection->has_work = false;
        inbox_done(&connection->inbox);
    }
    update(connection);
}

static bool is_ready(const Connection *connection) {
    return connection->has_work && connection->unsent < CONNECTION_BYTES_MAX - REQUEST_BYTES_MAX;
}

/* So a user with many connections gets no more turns than a user with one. */
static void send_to_back(Server *server, Connection *served) {
    Connection *last = TAILQ_LAST(&server->connections, ConnectionQueue);
    for (Connection *connection = TAILQ_FIRST(&server->connections), *next; connection; connection = next) {
        next = connection == last ? NULL : TAILQ_NEXT(connection, link);
        if (connection->peer.credentials.uid == served->peer.credentials.uid) {
            TAILQ_REMOVE(&server->connections, connection, link);
            TAILQ_INSERT_TAIL(&server->connections, connection, link);
        }
    }
    TAILQ_REMOVE(&server->connections, served, link);
    TAILQ_INSERT_TAIL(&server->connections, served, link);
}

static void on_turn(uv_idle_t *handle) {
    Server *server = handle->data;
    Connection *connection = TAILQ_FIRST(&server->connections);
    while (connection && !is_ready(connection))
        connection = TAILQ_NEXT(connection, link);
    if (!connection) {
        uv_idle_stop(handle);
        return;
    }

    send_to_back(server, connection);
    serve(connection);
    enforce_total(server);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[READ_BYTES];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof(shared));
}

/* As opposed to having closed its sending half only, which a subscriber may do. */
static bool has_hung_up(Connection *connection) {
    struct pollfd peer = {.fd = -1};
    return uv_fileno((uv_handle_t *)&connection->pipe, &peer.fd) < 0 || poll(&peer, 1, 0) > 0;
}

/* One that is not being read from would keep its slot until its turn came. */
static void drop_departed(Server *server) {
    for (Connection *connection = TAILQ_FIRST(&server->connections), *next; connection; connection = next) {
        next = TAILQ_NEXT(connection, link);
        if (!uv_is_active((uv_handle_t *)&connection->pipe) && has_hung_up(connection))
            drop(connection);
    }
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    Connection *connection = stream->data;
    if (size == UV_EOF && connection->subscribed && !has_hung_up(connection)) {
        uv_read_stop(stream);
    } else if (size == UV_EOF) {
        end_after_replies(connection);
    } else if (size < 0) {
        drop(connection);
    } else if (size > 0 && !connection->subscribed) {
        inbox_append(&connection->inbox, buffer->base, (size_t)size);
        connection->has_work = true;
        update(connection);
        enforce_total(connection->server);
    }
}

static void update(Connection *connection) {
    if (connection->ending || is_closing(connection))
        return;
    if (connection->has_work)
        uv_read_stop(stream_of(connection));
    else
        uv_read_start(stream_of(connection), on_allocate, on_read);
    if (is_ready(connection))
        uv_idle_start(&connection->server->turn, on_turn);
}

static Connection *connection_new(Server *server) {
    Connection *connection = xcalloc(1, sizeof(Connection));
    connection->server = server;
    uv_pipe_init(server->loop, &connection->pipe, 0);
    connection->pipe.data = connection;
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    return connection;
}

static int identify_peer(Connection *connection) {
    int fd = -1;
    socklen_t size = sizeof(connection->peer.credentials);
    int r = uv_fileno((uv_handle_t *)&connection->pipe, &fd);
    if (r < 0)
        return r;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &connection->peer.credentials, &size) < 0 ? -errno : 0;
}

static const char *exceeded_limit(const Server *server, uid_t user) {
    size_t n_all = 0;
    size_t n_of_user = 0;
    const Connection *connection = NULL;
    TAILQ_FOREACH (connection, &server->connections, link) {
        n_all++;
        n_of_user += connection->peer.credentials.uid == user;
    }
    if (n_of_user > CONNECTIONS_PER_USER_MAX)
        return "64 connections for one user";
    return n_all > CONNECTIONS_MAX ? "1024 connections" : NULL;
}

void server_accept(Server *server, uv_stream_t *listener) {
    drop_departed(server);
    Connection *connection = connection_new(server);
    if (uv_accept(listener, stream_of(connection)) < 0 || identify_peer(connection) < 0) {
        drop(connection);
        return;
    }

    const char *limit = exceeded_limit(server, connection->peer.credentials.uid);
    if (limit)
        refuse(connection, limit);
    else
        update(connection);
}

int server_adopt(Server *server, int fd) {
    Connection *connection = connection_new(server);
    int r = uv_pipe_open(&connection->pipe, fd);
    if (r == 0)
        r = identify_peer(connection);
    if (r < 0) {
        drop(connection);
        return r;
    }
    connection->peer.is_owner = connection->peer.credentials.uid == geteuid();
    update(connection);
    return 0;
}

void server_broadcast(Server *server, json_object *parameters) {
    _cleanup_(json_putp) json_object *message = varlink_reply_continuing(parameters);
    const char *text = json_format(message);
    for (Connection *connection = TAILQ_FIRST(&server->connections), *next; connection; connection = next) {
        next = TAILQ_NEXT(connection, link);
        /* Events cannot wait for a subscriber that does not read. The history has what it misses. */
        if (connection->subscribed && !connection->ending &&
            connection->unsent + strlen(text) > CONNECTION_BYTES_MAX && connection->unsent > 0)
            drop(connection);
        else if (connection->subscribed && !connection->ending)
            send_message(connection, text);
    }
    enforce_total(server);
}

void server_init(Server *server, uv_loop_t *loop, const Options *options, struct Service *service) {
    *server = (Server){.loop = loop, .options = options, .service = service};
    TAILQ_INIT(&server->connections);
    uv_idle_init(loop, &server->turn);
    server->turn.data = server;
}

void server_close(Server *server) {
    while (!TAILQ_EMPTY(&server->connections))
        drop(TAILQ_FIRST(&server->connections));
    uv_close((uv_handle_t *)&server->turn, NULL);
}
