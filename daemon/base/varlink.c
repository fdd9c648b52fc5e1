#include "base/varlink.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/times.h"

enum {
    MESSAGE_BYTES_MAX = 256 << 20,
};

void inbox_append(Inbox *inbox, const char *bytes, size_t size) {
    if (!inbox->data || inbox->end + size > inbox->capacity) {
        size_t pending = inbox_pending(inbox);
        Inbox grown = {
            .capacity = 2 * pending + size, .scanned = inbox->scanned - inbox->start, .end = pending};
        grown.data = xcalloc(grown.capacity, 1);
        if (inbox->data)
            memcpy(grown.data, inbox->data + inbox->start, pending);
        free(inbox->data);
        *inbox = grown;
    }
    memcpy(inbox->data + inbox->end, bytes, size);
    inbox->end += size;
}

Span inbox_take(Inbox *inbox) {
    if (inbox_pending(inbox) == 0) {
        inbox_done(inbox);
        return (Span){0};
    }

    const char *nul = memchr(inbox->data + inbox->scanned, '\0', inbox->end - inbox->scanned);
    if (!nul) {
        inbox->scanned = inbox->end;
        return (Span){0};
    }
    const char *message = inbox->data + inbox->start;
    inbox->start = inbox->scanned = (size_t)(nul - inbox->data) + 1;
    return (Span){(const unsigned char *)message, (size_t)(nul - message)};
}

size_t inbox_pending(const Inbox *inbox) {
    return inbox->end - inbox->start;
}

void inbox_done(Inbox *inbox) {
    free(inbox->data);
    *inbox = (Inbox){0};
}

Span varlink_frame(json_object *message) {
    size_t length = 0;
    const char *text = json_object_to_json_string_length(message, JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    return (Span){(const unsigned char *)text, length + 1};
}

json_object *varlink_call(const char *method, json_object *parameters) {
    json_object *message = varlink_reply(parameters);
    json_set_string(message, "method", method);
    return message;
}

json_object *varlink_reply(json_object *parameters) {
    json_object *message = json_object_new_object();
    json_object_object_add(message, "parameters", parameters);
    return message;
}

json_object *varlink_reply_continuing(json_object *parameters) {
    json_object *message = varlink_reply(parameters);
    json_set_boolean(message, "continues", true);
    return message;
}

json_object *varlink_error(const char *error, const char *key, const char *value) {
    json_object *message = json_object_new_object();
    json_set_string(message, "error", error);
    json_object *parameters = json_set_object(message, "parameters");
    if (key)
        json_set_string(parameters, key, value);
    return message;
}

int varlink_send(int fd, json_object *message) {
    for (Span rest = varlink_frame(message); rest.size > 0;) {
        ssize_t sent = send(fd, rest.data, rest.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return -errno;
        rest = span_from(rest, (size_t)MAX(sent, 0));
    }
    return 0;
}

static int receive_more(int fd, Inbox *inbox, int milliseconds) {
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);
    if (ready <= 0)
        return ready == 0 ? -ETIMEDOUT : -errno;

    char chunk[16 << 10];
    ssize_t size = read(fd, chunk, sizeof(chunk));
    if (size <= 0)
        return size == 0 ? -ECONNRESET : -errno;
    inbox_append(inbox, chunk, (size_t)size);
    return inbox_pending(inbox) > MESSAGE_BYTES_MAX ? -EMSGSIZE : 0;
}

int varlink_receive(int fd, Inbox *inbox, int milliseconds, json_object **ret) {
    int64_t deadline = milliseconds_monotonic() + milliseconds;
    Span frame = {0};
    while (!(frame = inbox_take(inbox)).data) {
        int64_t left = deadline - milliseconds_monotonic();
        int r = milliseconds >= 0 && left < 0 ? -ETIMEDOUT
                                              : receive_more(fd, inbox, milliseconds < 0 ? -1 : (int)left);
        if (r < 0 && r != -EINTR)
            return r;
    }
    *ret = json_parse((const char *)frame.data, frame.size);
    return *ret ? 0 : -EBADMSG;
}

int varlink_exchange(int fd, json_object *request, int milliseconds, json_object **ret) {
    struct timeval limit = {.tv_sec = milliseconds / 1000, .tv_usec = milliseconds % 1000 * 1000L};
    if (milliseconds >= 0)
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
    _cleanup_(inbox_done) Inbox inbox = {0};
    int r = varlink_send(fd, request);
    return r < 0 ? r : varlink_receive(fd, &inbox, milliseconds, ret);
}

int varlink_address(const char *path, struct sockaddr_un *ret) {
    *ret = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(ret->sun_path))
        return -ENAMETOOLONG;
    memcpy(ret->sun_path, path, strlen(path) + 1);
    return 0;
}

int varlink_connect(const char *path) {
    struct sockaddr_un address;
    int r = varlink_address(path, &address);
    if (r < 0)
        return r;

    _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || fcntl(fd, F_SETFL, 0) < 0)
        return -errno;
    return take_fd(&fd);
}
