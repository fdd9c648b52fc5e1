#include "transport.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>

#include "base/log.h"
#include "base/path.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "config.h"

enum {
    SERVICE_SECONDS = 2,
    /* A private instance reports its own deadline; this one is for when it cannot. */
    PRIVATE_SECONDS = QUESTION_SECONDS_MAX + 2,
    REPLY_BYTES_MAX = 256 << 20,
};

static int64_t milliseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int receive_more(int fd, Inbox *inbox, int64_t deadline) {
    int64_t left = deadline - milliseconds_now();
    int ready = left > 0 ? poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)left) : 0;
    if (ready <= 0)
        return ready == 0 ? -ETIMEDOUT : -errno;

    char chunk[16 << 10];
    ssize_t size = read(fd, chunk, sizeof(chunk));
    if (size <= 0)
        return size == 0 ? -ECONNRESET : -errno;
    inbox_append(inbox, chunk, (size_t)size);
    return inbox_pending(inbox) > REPLY_BYTES_MAX ? -EMSGSIZE : 0;
}

static int exchange(int fd, json_object *request, int seconds, json_object **ret) {
    int64_t deadline = milliseconds_now() + (int64_t)seconds * 1000;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = seconds}, sizeof(struct timeval));
    int r = varlink_send(fd, request);

    _cleanup_(inbox_done) Inbox inbox = {0};
    Span frame = {0};
    while ((r == 0 || r == -EINTR) && !(frame = inbox_take(&inbox)).data)
        r = receive_more(fd, &inbox, deadline);
    if (!frame.data)
        return r;
    *ret = json_parse((const char *)frame.data, frame.size);
    return *ret ? 0 : -EBADMSG;
}

/* Whatever keeps the service from answering, from NeedsCaller to being an older release, a private instance
 * of our own release does not have that trouble. */
static json_object *ask_service(json_object *request) {
    const char *path = getenv("GPULIB_SOCKET");
    _cleanup_close_ int fd = varlink_connect(is_empty(path) ? GPULIB_SOCKET_PATH : path);
    _cleanup_(json_putp) json_object *reply = NULL;
    if (fd < 0 || exchange(fd, request, SERVICE_SECONDS, &reply) < 0)
        return NULL;
    return json_member(reply, "parameters") && !json_member(reply, "error") ? json_object_get(reply) : NULL;
}

static const char *daemon_path(Arena *arena) {
    const char *own = own_executable(arena);
    return path_join(arena, own ? path_dirname(arena, own) : GPULIB_BINDIR, "gpulibd");
}

/* It gets an empty environment, since ours may be the very thing that is broken. */
static int spawn_daemon(const char *path, int socket, pid_t *ret) {
    char *arguments[] = {(char[]){"gpulibd"}, (char[]){"--private"}, NULL};
    char *environment[] = {NULL};
    posix_spawn_file_actions_t actions;

    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return -error;
    error = posix_spawn_file_actions_adddup2(&actions, socket, INHERITED_SOCKET_FD);
    if (!error)
        error = posix_spawn(ret, path, &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static json_object *ask_private_instance(Arena *arena, json_object *request) {
    const char *path = daemon_path(arena);
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        log_error("cannot make a socket: %s", strerror(errno));
        return NULL;
    }

    pid_t child = 0;
    int r = spawn_daemon(path, pair[1], &child);
    close(pair[1]);
    json_object *reply = NULL;
    if (r < 0)
        log_error("cannot start %s: %s", path, strerror(-r));
    else if ((r = exchange(pair[0], request, PRIVATE_SECONDS, &reply)) < 0)
        log_error("%s gave no answer: %s", path, strerror(-r));
    close(pair[0]);

    /* One that is stuck in the kernel may never end. */
    bool stuck = r < 0 || json_member_is(reply, "error", GPULIB_INTERFACE ".TimedOut");
    if (child > 0 && stuck)
        kill(child, SIGKILL);
    else if (child > 0)
        waitpid(child, NULL, 0);
    return reply;
}

json_object *ask(Arena *arena, json_object *request) {
    json_object *reply = ask_service(request);
    return reply ? reply : ask_private_instance(arena, request);
}
