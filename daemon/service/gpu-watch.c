#include "service/gpu-watch.h"

#include "base/path.h"

/* In milliseconds. */
enum {
    /* Whatever is logged, by anyone, makes us open the journal. A busy one is opened no oftener than this. */
    READ_INTERVAL = 1000,
    /* For one read, after which the clients get their turn. */
    READ_MAX = 50,
    NANOSECONDS = 1000 * 1000,
};

static const char *const journal_directories[] = {"/run/log/journal", "/run/log/journal/*",
                                                  "/var/log/journal", "/var/log/journal/*", NULL};

static void on_next_read(uv_timer_t *timer);
static void on_kmsg(uv_poll_t *handle, int status, int events);

static bool is_due(GpuWatch *watch) {
    return uv_is_active((uv_handle_t *)&watch->next_read);
}

static void read_soon(GpuWatch *watch) {
    uint64_t waited = uv_now(watch->next_read.loop) - watch->last_read;
    if (watch->survey_due || !is_due(watch))
        uv_timer_start(&watch->next_read, on_next_read,
                       watch->survey_due ? 0 : READ_INTERVAL - MIN(waited, READ_INTERVAL), 0);
}

static void watch_directory(GpuWatch *watch, Host *host, const char *path) {
    const Node *directory = host_directory(host, path);
    if (directory)
        watcher_add(&watch->watcher, directory->path);
}

/* Returns whether their number has changed. */
static bool renew_watches(GpuWatch *watch) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = NULL;
    if (host_new(&arena, &(HostOptions){.root = "/"}, &host) < 0)
        return false;

    size_t before = watch->watcher.watches.n;
    watcher_begin_sweep(&watch->watcher);
    FOR_STRINGS (pattern, watch->reader.kmsg_fd < 0 ? journal_directories : NULL) {
        Strings paths = host_glob(host, pattern);
        FOR_EACH (path, paths)
            watch_directory(watch, host, path);
    }
    /* Until the first acknowledgement, its directory is yet to be made. */
    const char *path = CLEARANCE_DIRECTORY;
    while (!streq(path, "/") && !host_directory(host, path))
        path = path_dirname(&arena, path);
    watch_directory(watch, host, path);
    watcher_end_sweep(&watch->watcher);
    return watch->watcher.watches.n != before;
}

/* A flood changes the counts, and so the replies, but gives the history nothing new. */
static void publish(GpuWatch *watch) {
    const Monitor *monitor = &watch->live->monitor;
    const GpuMemory *memory = &monitor->gpus;
    uint64_t state = 2 * (memory->tally.n_changes + memory->n_card_changes + memory->log_is_read) +
                     log_reader_has_source(&watch->reader);
    if (state == watch->state_published)
        return;
    watch->state_published = state;
    replies_clear(watch->replies);
    if (monitor_has_gpu_news(monitor))
        live_index_want_commit(watch->live);
}

static void poll_kmsg(GpuWatch *watch) {
    if (watch->reader.kmsg_fd < 0 || watch->reader.kmsg_has_ended)
        return;
    if (watch->kmsg.data || uv_poll_init(watch->next_read.loop, &watch->kmsg, watch->reader.kmsg_fd) == 0) {
        watch->kmsg.data = watch;
        uv_poll_start(&watch->kmsg, UV_READABLE, on_kmsg);
    }
}

static void read_now(GpuWatch *watch) {
    Monitor *monitor = &watch->live->monitor;
    uv_timer_stop(&watch->next_read);
    renew_watches(watch);
    if (watch->survey_due)
        monitor_survey_gpus(monitor);
    watch->survey_due = false;

    uint64_t deadline = uv_hrtime() + (uint64_t)READ_MAX * NANOSECONDS;
    bool more = true;
    while (more && uv_hrtime() < deadline)
        more = log_reader_read(&watch->reader);
    uv_update_time(watch->next_read.loop);
    watch->last_read = uv_now(watch->next_read.loop);
    monitor->gpus.log_is_read |= !more;
    /* With no delay at all, libuv would run it again before it looks at any socket. */
    if (more)
        uv_timer_start(&watch->next_read, on_next_read, 1, 0);
    else
        poll_kmsg(watch);
    publish(watch);
}

static void on_next_read(uv_timer_t *timer) {
    read_now(timer->data);
}

static void on_kmsg(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    uv_poll_stop(handle);
    read_now(handle->data);
}

static void on_change(void *context, const Change *change) {
    GpuWatch *watch = context;
    bool may_clear = !change->directory || change->is_directory || !*change->name ||
                     ends_with(change->directory, path_basename(CLEARANCE_DIRECTORY));
    watch->survey_due |= may_clear;
    if (may_clear || starts_with(change->name, "system"))
        read_soon(watch);
}

static void on_notifications(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    GpuWatch *watch = handle->data;
    watcher_read(&watch->watcher, on_change, watch);
}

static void on_check(uv_timer_t *timer) {
    GpuWatch *watch = timer->data;
    if (renew_watches(watch) || watch->watcher.shortage)
        read_soon(watch);
    gpu_watch_survey(watch);
}

static void on_record(void *context, Span message, int64_t time, uint64_t microseconds) {
    monitor_put_kernel_record(context, message, time, microseconds);
}

void gpu_watch_start(GpuWatch *watch, uv_loop_t *loop, LiveIndex *live, Replies *replies,
                     const char *boot_id) {
    *watch = (GpuWatch){live, replies, .survey_due = true};
    monitor_learn_boot_id(&live->monitor, boot_id);
    log_reader_init(&watch->reader, live->monitor.gpus.boot_id, on_record, &live->monitor);
    watcher_init(&watch->watcher);
    uv_timer_init(loop, &watch->next_read);
    uv_timer_init(loop, &watch->check);
    watch->next_read.data = watch->check.data = watch;
    if (watch->watcher.fd >= 0 && uv_poll_init(loop, &watch->notifications, watch->watcher.fd) == 0) {
        watch->notifications.data = watch;
        uv_poll_start(&watch->notifications, UV_READABLE, on_notifications);
    }
    read_now(watch);
    live_index_commit_if_scanned(live);
    gpu_watch_reconfigure(watch);
}

void gpu_watch_reconfigure(GpuWatch *watch) {
    uint64_t interval = (uint64_t)watch->live->monitor.configuration->check_seconds * 1000;
    uv_timer_start(&watch->check, on_check, interval, interval);
}

void gpu_watch_close(GpuWatch *watch) {
    uv_handle_t *handles[] = {(uv_handle_t *)&watch->notifications, (uv_handle_t *)&watch->kmsg,
                              (uv_handle_t *)&watch->next_read, (uv_handle_t *)&watch->check};
    FOR_ROWS (handle, handles)
        if ((*handle)->data)
            uv_close(*handle, NULL);
}

void gpu_watch_done(GpuWatch *watch) {
    watcher_done(&watch->watcher);
    log_reader_done(&watch->reader);
}

void gpu_watch_catch_up(GpuWatch *watch) {
    watcher_read(&watch->watcher, on_change, watch);
    if (is_due(watch) && watch->live->monitor.gpus.log_is_read)
        read_now(watch);
}

void gpu_watch_survey(GpuWatch *watch) {
    gpu_watch_catch_up(watch);
    monitor_survey_gpus(&watch->live->monitor);
    publish(watch);
}

const char *gpu_watch_gap(const GpuWatch *watch) {
    const GpuMemory *memory = &watch->live->monitor.gpus;
    if (!memory->log_is_read)
        return "the service is still reading it";
    if (!log_reader_has_source(&watch->reader))
        return "the service can read neither kernel messages in the journal nor /dev/kmsg";
    return memory->tally.n == GPU_FAULTS_MAX ? "it has too many different faults, so only the worst are kept"
                                             : NULL;
}
