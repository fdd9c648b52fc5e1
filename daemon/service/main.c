/* gpulibd: the system service, or one caller's private instance. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/varlink.h"
#include "config.h"
#include "service/server.h"
#include "service/socket.h"

enum {
    EXIT_USAGE = 2,
};

static const char usage[] = "Usage: gpulibd [--socket PATH | --private]\n"
                            "\n"
                            "Answers questions about this host's GPU libraries. Ask them with gpulibctl.\n"
                            "\n"
                            "  --socket PATH  Listen there, instead of on " GPULIB_SOCKET_PATH "\n"
                            "  --private      Serve the connected socket on descriptor 3, and end with it\n"
                            "  --version      Print the version\n"
                            "  -h, --help     Print this help\n";

typedef struct Service {
    Server server;
    uv_pipe_t listener;
    uv_signal_t signals[2];
} Service;

static bool has_inherited_socket(void) {
    const char *pid = getenv("LISTEN_PID");
    return streq_ptr(getenv("LISTEN_FDS"), "1") && pid && leading_number(pid) == (unsigned)getpid();
}

static bool is_listening(int fd) {
    int listening = 0;
    socklen_t size = sizeof(listening);
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

static void finish(uv_loop_t *loop, Server *server) {
    server_close(server);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

static int run_private(void) {
    /* libuv would be given a free descriptor 3 for its own use. */
    if (fcntl(INHERITED_SOCKET_FD, F_SETFD, FD_CLOEXEC) < 0) {
        log_error("descriptor %d is not open; a private instance is started by gpulibctl",
                  INHERITED_SOCKET_FD);
        return EXIT_FAILURE;
    }

    uv_loop_t *loop = uv_default_loop();
    Server server;
    server_init(&server, loop);
    int r = server_adopt(&server, INHERITED_SOCKET_FD);
    if (r < 0)
        log_error("descriptor %d is no connected socket: %s", INHERITED_SOCKET_FD, strerror(-r));
    uv_run(loop, UV_RUN_DEFAULT);
    finish(loop, &server);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void on_connection(uv_stream_t *listener, int status) {
    if (status == 0)
        server_accept(listener->data, listener);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    uv_stop(handle->loop);
}

/* The usual soft limit of 1024 is below our limit on connections. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int run_service(int fd) {
    static const int stop_signals[] = {SIGTERM, SIGINT};
    uv_loop_t *loop = uv_default_loop();
    Service service;

    raise_descriptor_limit();
    server_init(&service.server, loop);
    for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
        uv_signal_init(loop, &service.signals[i]);
        uv_signal_start(&service.signals[i], on_signal, stop_signals[i]);
    }
    uv_pipe_init(loop, &service.listener, 0);
    service.listener.data = &service.server;
    int r = uv_pipe_open(&service.listener, fd);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&service.listener, SOMAXCONN, on_connection);
    if (r == 0)
        uv_run(loop, UV_RUN_DEFAULT);
    else
        log_error("cannot listen: %s", uv_strerror(r));

    uv_close((uv_handle_t *)&service.listener, NULL);
    FOR_ROWS (handle, service.signals)
        uv_close((uv_handle_t *)handle, NULL);
    finish(loop, &service.server);
    return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_on_own_socket(const char *path) {
    int fd = socket_listen(path);
    if (fd < 0) {
        log_error("cannot listen on %s: %s", path,
                  fd == -EADDRINUSE ? "another gpulibd is running" : strerror(-fd));
        return EXIT_FAILURE;
    }
    int status = run_service(fd);
    unlink(path);
    return status;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"socket", required_argument, NULL, 's'},
                                            {"private", no_argument, NULL, 'p'},
                                            {"version", no_argument, NULL, 'V'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *path = GPULIB_SOCKET_PATH;
    bool private = false;

    signal(SIGPIPE, SIG_IGN);
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            path = optarg;
            break;
        case 'p':
            private
            = true;
            break;
        case 'V':
            puts("gpulibd " GPULIB_VERSION);
            return EXIT_SUCCESS;
        case 'h':
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        default:
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    if (has_inherited_socket() && is_listening(INHERITED_SOCKET_FD))
        return run_service(INHERITED_SOCKET_FD);
    return private || has_inherited_socket() ? run_private() : run_on_own_socket(path);
}
