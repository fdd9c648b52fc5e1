#include "transport.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "answer/cause.h"
#include "base/log.h"
#include "base/path.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "config.h"
#include "sandbox.h"

enum {
    SERVICE_MILLISECONDS = 2000,
    /* A private instance reports its own deadline; this one is for when it cannot. */
    PRIVATE_MILLISECONDS = (QUESTION_SECONDS_MAX + 2) * 1000,
};

static const char *socket_path(void) {
    const char *path = getenv("GPULIB_SOCKET");
    return is_empty(path) ? GPULIB_SOCKET_PATH : path;
}

int connect_to_service(void) {
    int fd = varlink_connect(socket_path());
    if (fd < 0)
        log_error("only the gpulibd service remembers what happened, and it does not answer on %s: %s",
                  socket_path(), strerror(-fd));
    return fd;
}

/* A service that is activated by this very request scans the host first. */
json_object *ask_service_only(json_object *request) {
    _cleanup_close_ int fd = connect_to_service();
    json_object *reply = NULL;
    int r = fd < 0 ? 0 : varlink_exchange(fd, request, PRIVATE_MILLISECONDS, &reply);
    if (r < 0)
        log_error("the service gave no answer: %s", strerror(-r));
    return reply;
}

/* A service of release 0.1.0 does not say where sudo goes. */
static bool lacks_sudo_commands(json_object *parameters) {
    FOR_JSON (finding, json_member(parameters, "findings"))
        FOR_JSON (hint, json_member(finding.value, "hints"))
            if (json_member_is_true(hint.value, "needs_root") && !json_member(hint.value, "sudo_commands"))
                return true;
    return false;
}

/* The service sees no process, and so cannot name those that hold the old driver. */
static bool lacks_holders(json_object *parameters) {
    FOR_JSON (finding, json_member(parameters, "findings")) {
        json_object *hints = json_member(finding.value, "hints");
        if (json_member_is(finding.value, "code", cause_code(CAUSE_DRIVER_VERSION_MISMATCH)) &&
            json_member_is(finding.value, "severity", "error") && json_length(hints) > 0 &&
            json_member_is_true(json_object_array_get_idx(hints, 0), "needs_reboot"))
            return true;
    }
    return false;
}

/* Whatever keeps the service from answering, from NeedsCaller to being an older release, a private instance
 * of our own release does not have that trouble. */
static json_object *ask_service(json_object *request, bool for_nobody) {
    _cleanup_close_ int fd = varlink_connect(socket_path());
    _cleanup_(json_putp) json_object *reply = NULL;
    if (fd < 0 || varlink_exchange(fd, request, SERVICE_MILLISECONDS, &reply) < 0)
        return NULL;
    json_object *parameters = json_member(reply, "error") ? NULL : json_member(reply, "parameters");
    bool is_whole =
        parameters && !lacks_sudo_commands(parameters) && (for_nobody || !lacks_holders(parameters));
    return is_whole ? json_object_get(reply) : NULL;
}

/* A chroot may have no /proc. */
static const char *started_file(Arena *arena) {
    const char *name = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    char path[PATH_MAX];
    return name && realpath(name, path) ? arena_strdup(arena, path) : NULL;
}

const char *sibling_program(Arena *arena, const char *name) {
    const char *own = own_executable(arena) ?: started_file(arena);
    return path_join(arena, own ? path_dirname(arena, own) : GPULIB_BINDIR, name);
}

/* Our environment may be the very thing that is broken, so it gets only the place for temporary files. */
static int spawn_daemon(Arena *arena, const char *path, int socket, int stream, pid_t *ret) {
    char *arguments[] = {(char[]){"gpulibd"}, (char[]){"--private"},
                         arena_printf(arena, "--socket=%s", socket_path()), NULL};
    const char *temporary = getenv("TMPDIR");
    char *environment[] = {temporary ? arena_printf(arena, "TMPDIR=%s", temporary) : NULL, NULL};
    posix_spawn_file_actions_t actions;

    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return -error;
    /* Neither copy may overwrite the other's origin. */
    _cleanup_close_ int spare = stream < 0 ? -1 : fcntl(stream, F_DUPFD_CLOEXEC, INHERITED_STREAM_FD + 1);
    error = posix_spawn_file_actions_adddup2(&actions, socket, INHERITED_SOCKET_FD);
    if (!error && stream >= 0)
        error = posix_spawn_file_actions_adddup2(&actions, spare, INHERITED_STREAM_FD);
    if (!error)
        error = posix_spawn(ret, path, &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

json_object *ask_private_instance(Arena *arena, json_object *request, int stream) {
    const char *path = sibling_program(arena, "gpulibd");
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        log_error("cannot make a socket: %s", strerror(errno));
        return NULL;
    }

    pid_t child = 0;
    int r = spawn_daemon(arena, path, pair[1], stream, &child);
    close(pair[1]);
    json_object *reply = NULL;
    /* A text may be typed, and an image takes as long as it is large. */
    json_object *context = json_member(json_member(request, "parameters"), "context");
    bool has_limit = stream < 0 && !json_member(context, "root") && !json_member(context, "on");
    if (r < 0)
        log_error("cannot start %s: %s", path, strerror(-r));
    else if ((r = varlink_exchange(pair[0], request, has_limit ? PRIVATE_MILLISECONDS : -1, &reply)) < 0)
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
    json_object *context = json_member(json_member(request, "parameters"), "context");
    bool for_nobody = json_member_is_true(context, "for_nobody");
    bool needs_caller = context && (json_member(context, "snapshot") || json_member(context, "on") ||
                                    is_denied_a_gpu() || (!for_nobody && first_use_may_be_confined()));
    json_object *reply = needs_caller ? NULL : ask_service(request, for_nobody);
    return reply ? reply : ask_private_instance(arena, request, -1);
}
