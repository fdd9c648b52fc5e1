/* gpulibd: the system service, or one caller's private instance. */
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "service/methods.h"
#include "service/service.h"

enum {
    EXIT_USAGE = 2,
    WARM_HEAP_BYTES = 32 << 20, /* the most that mallopt() takes */
};

static bool has_inherited_socket(void) {
    const char *pid = getenv("LISTEN_PID");
    return streq_ptr(getenv("LISTEN_FDS"), "1") && pid && leading_number(pid) == (unsigned)getpid();
}

static bool is_listening(int fd) {
    int listening = 0;
    socklen_t size = sizeof(listening);
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

/* Most of a question's time would go to page faults: for memory that is given back after each library and
 * needed again for the next, and 4 KiB at a time. A private instance does not live long enough to be thrifty.
 */
static void prepare_heap(void) {
    mallopt(M_MMAP_THRESHOLD, WARM_HEAP_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * WARM_HEAP_BYTES);
    /* Each is small enough to come from the heap, and both together to stay there. */
    size_t size = WARM_HEAP_BYTES - WARM_HEAP_BYTES / 8;
    char *parts[] = {aligned_alloc((size_t)getpagesize(), size), aligned_alloc((size_t)getpagesize(), size)};
    FOR_ROWS (part, parts) {
        if (*part)
            madvise(*part, size, MADV_HUGEPAGE);
        free(*part);
    }
}

static int run_private(const Options *options) {
    /* libuv would be given a free descriptor 3 for its own use. */
    if (fcntl(INHERITED_SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0) {
        log_error("descriptor %d is not open; a private instance is started by gpulibctl",
                  INHERITED_SOCKET_FD);
        return EXIT_FAILURE;
    }

    prepare_heap();
    uv_loop_t *loop = uv_default_loop();
    Server server;
    server_init(&server, loop, options, NULL);
    int r = server_adopt(&server, INHERITED_SOCKET_FD);
    if (r < 0)
        log_error("descriptor %d is no connected socket: %s", INHERITED_SOCKET_FD, strerror(-r));
    uv_run(loop, UV_RUN_DEFAULT);
    server_close(&server);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_as_started(const Options *options) {
    if (!has_inherited_socket())
        return service_run(options, -1);
    if (!is_listening(INHERITED_SOCKET_FD))
        return run_private(options);
    fcntl(INHERITED_SOCKET_FD, F_SETFD, FD_CLOEXEC);
    return service_run(options, INHERITED_SOCKET_FD);
}

static int record_namespace(Arena *arena, const char *path) {
    const char *namespace = own_mount_namespace(arena);
    _cleanup_close_ int fd =
        namespace ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644) : -1;
    if (fd >= 0 && fchmod(fd, 0644) == 0 && dprintf(fd, "%s\n", namespace) > 0)
        return EXIT_SUCCESS;
    log_error("cannot record the mount namespace in %s: %s", path, strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    _cleanup_(arena_done) Arena arena = {0};
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then a full disk like any other */
    fill_standard_streams();
    Options options = options_parse(&arena, argc, argv);

    switch (options.mode) {
    case MODE_SERVICE:
        return run_as_started(&options);
    case MODE_PRIVATE:
        return run_private(&options);
    case MODE_CHECK_CONFIGURATION: {
        Configuration configuration = configuration_load(&arena, &options, NULL);
        return configuration_log_complaints(&configuration) ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    case MODE_RECORD_NAMESPACE:
        return record_namespace(&arena, options.namespace_file);
    case MODE_SCAN:
        return remote_scan_main(&arena, options.operands, kernel_log_for_call, &(Call){&arena, &options});
    case MODE_SURVEY:
        return metrics_survey_main(&arena, &options);
    case MODE_DONE:
        return EXIT_SUCCESS;
    case MODE_BAD_USAGE:
        break;
    }
    return EXIT_USAGE;
}
