#include "service/service.h"

#include <malloc.h>
#include <sys/resource.h>
#include <time.h>

#include "base/log.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "monitor/entries.h"
#include "service/socket.h"
#include "service/status.h"
#include "service/systemd.h"

static void publish_status(Service *service) {
    _cleanup_(arena_done) Arena arena = {0};
    size_t n_findings = monitor_findings(&service->live.monitor, &arena).n;
    systemd_notify("STATUS=Watching %zu directories; %zu finding%s%s",
                   monitor_count(&service->live.monitor, SCAN_DIRECTORY), n_findings,
                   n_findings == 1 ? "" : "s",
                   service_problems(service, &arena).n > 0 ? "; degraded, see gpulibctl status" : "");
}

static void on_commit(void *context, Events events) {
    Service *service = context;
    _cleanup_(arena_done) Arena arena = {0};
    systemd_log_events(events);
    if (events.n > 0) {
        replies_clear(&service->replies); /* their evidence quotes the history */
        json_object *parameters = json_object_new_object();
        history_to_json(&arena, events, parameters);
        server_broadcast(&service->server, parameters);
    }
    /* Its child asks us for the GPUs' faults. */
    if (uv_is_active((uv_handle_t *)&service->listener))
        metrics_file_update(&service->metrics);
    publish_status(service);
    malloc_trim(0);
}

/* Everyone may ask for the status, and not everyone may read the file, so the status quotes none of it. */
static void note_complaints(Service *service, const Configuration *configuration, const char *consequence) {
    xstrreplace(&service->configuration_problem, NULL);
    if (!configuration_log_complaints(configuration))
        return;
    log_error("%s", consequence);

    _cleanup_(arena_done) Arena arena = {0};
    xstrreplace(&service->configuration_problem,
                arena_printf(&arena, "%s: not usable (gpulibd --check-config says why); %s",
                             configuration->complaints.items[0].place, consequence));
}

static void on_check(uv_timer_t *timer) {
    Service *service = timer->data;
    live_gpus_check(&service->gpus);
    live_index_check(&service->live);
}

/* One timer for both, so that an idle service wakes once. */
static void start_checks(Service *service) {
    uint64_t interval = (uint64_t)service->configuration.check_seconds * 1000;
    uv_timer_start(&service->check, on_check, interval, interval);
}

static void reload(Service *service) {
    Arena arena = {0};
    systemd_notify("RELOADING=1\nMONOTONIC_USEC=%ju", (uintmax_t)(uv_hrtime() / 1000));
    Configuration configuration = configuration_load(&arena, service->options, NULL);
    note_complaints(service, &configuration, "the old settings stay in force");

    if (configuration.complaints.n > 0) {
        arena_done(&arena);
    } else {
        arena_done(&service->configuration_arena);
        service->configuration_arena = arena;
        service->configuration = configuration;
        replies_clear(&service->replies);
        live_index_reconfigure(&service->live);
        start_checks(service);
    }
    publish_status(service);
    systemd_notify("READY=1");
}

static void on_signal(uv_signal_t *handle, int number) {
    if (number == SIGHUP)
        reload(handle->data);
    else
        uv_stop(handle->loop);
}

static void on_watchdog(uv_timer_t *timer) {
    (void)timer;
    systemd_notify("WATCHDOG=1");
}

static void on_connection(uv_stream_t *listener, int status) {
    if (status == 0)
        server_accept(listener->data, listener);
}

/* The usual soft limit of 1024 is below our limit on connections. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* A sandbox has a mount namespace of its own, which shows the same files as the host's. */
static void learn_host_namespace(Service *service) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = NULL;
    const char *file = service->options->namespace_file;
    const char *text =
        file && host_new(&arena, &(HostOptions){.root = "/"}, &host) == 0 ? host_read_text(host, file) : NULL;
    if (file && !text)
        log_error("cannot read %s; callers on the host will start private instances", file);
    service->host_namespace = xstrdup(text ? text_trim(&arena, text, BLANKS) : own_mount_namespace(&arena));
}

static void start(Service *service, uv_loop_t *loop) {
    static const int signal_numbers[ARRAY_SIZE(service->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < ARRAY_SIZE(signal_numbers); i++) {
        uv_signal_init(loop, &service->signals[i]);
        service->signals[i].data = service;
        uv_signal_start(&service->signals[i], on_signal, signal_numbers[i]);
    }
    uv_timer_init(loop, &service->trim);
    uv_timer_init(loop, &service->check);
    service->check.data = service;
    uv_timer_init(loop, &service->watchdog);
    uv_pipe_init(loop, &service->listener, 0);
    service->listener.data = &service->server;

    raise_descriptor_limit();
    learn_host_namespace(service);
    service->configuration = configuration_load(&service->configuration_arena, service->options, NULL);
    note_complaints(service, &service->configuration, "bad lines are passed over");
    server_init(&service->server, loop, service->options, service);
    metrics_file_init(&service->metrics, loop, service->options, &service->live);
    live_index_start(&service->live, loop, &service->configuration, service->options->state_directory,
                     on_commit, service);
    live_gpus_start(&service->gpus, loop, &service->live, &service->replies, service->options->boot_id);
    start_checks(service);
}

static int serve(Service *service, int fd) {
    int r = uv_pipe_open(&service->listener, fd);
    if (r == 0)
        r = uv_listen((uv_stream_t *)&service->listener, SOMAXCONN, on_connection);
    if (r < 0)
        return r;

    uint64_t interval = systemd_watchdog_milliseconds();
    if (interval > 0)
        uv_timer_start(&service->watchdog, on_watchdog, interval, interval);
    metrics_file_update(&service->metrics);
    publish_status(service);
    systemd_notify("READY=1");
    uv_run(service->listener.loop, UV_RUN_DEFAULT);
    systemd_notify("STOPPING=1");
    return 0;
}

static void stop(Service *service, uv_loop_t *loop) {
    uv_close((uv_handle_t *)&service->listener, NULL);
    uv_close((uv_handle_t *)&service->watchdog, NULL);
    uv_close((uv_handle_t *)&service->trim, NULL);
    uv_close((uv_handle_t *)&service->check, NULL);
    FOR_ROWS (handle, service->signals)
        uv_close((uv_handle_t *)handle, NULL);
    server_close(&service->server);
    metrics_file_close(&service->metrics);
    live_gpus_close(&service->gpus);
    live_index_close(&service->live);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);

    live_gpus_done(&service->gpus);
    live_index_done(&service->live);
    replies_clear(&service->replies);
    arena_done(&service->configuration_arena);
    free(service->configuration_problem);
    free(service->host_namespace);
}

static int fail_to_listen(const Options *options, int r) {
    log_error("cannot listen on %s: %s", options->socket,
              r == -EADDRINUSE ? "another gpulibd is running" : strerror(-r));
    return EXIT_FAILURE;
}

int service_run(const Options *options, int inherited_fd) {
    /* Asked first, so that a second service never touches the history of the first. The socket itself appears
     * only when the first scan is done, which is how a script without systemd can tell. */
    int r = inherited_fd < 0 ? socket_prepare(options->socket) : 0;
    if (r < 0)
        return fail_to_listen(options, r);

    uv_loop_t *loop = uv_default_loop();
    Service service = {.options = options, .started = time(NULL)};
    start(&service, loop);
    int fd = inherited_fd < 0 ? socket_listen(options->socket) : inherited_fd;
    r = fd < 0 ? fd : serve(&service, fd);
    if (inherited_fd < 0 && fd >= 0)
        unlink(options->socket);
    stop(&service, loop);
    return r < 0 ? fail_to_listen(options, r) : EXIT_SUCCESS;
}
