#include "service/remote-scanner.h"

#include <signal.h>
#include <stdio.h>

#include "base/varlink.h"

enum {
    UNREAPED_MAX = 4,
    OUTPUT_BYTES_MAX = 8 << 20,
};

struct ScanChild {
    uv_process_t process;
    uv_pipe_t output;
    int n_open_handles;
    RemoteScanner *scanner;
    Arena arena;
    ScopeKind kind;
    const char *key;
    const char *mount;
    Inbox inbox;
};

int remote_scan_main(Arena *arena, Strings operands) {
    HostOptions options = scan_options();
    options.enter_remote = true;
    ScopeKind kind = scope_kind_by_name(operands.items[0]);
    _cleanup_(host_closep) Host *host = NULL;
    if (kind == SCOPE_KIND_COUNT || host_new(arena, &options, &host) < 0)
        return EXIT_FAILURE;

    Strings extra_directories = {.items = operands.items + 2, .n = operands.n - 2};
    const char *facts = facts_format(arena, scan(host, kind, operands.items[1], extra_directories));
    /* The NUL tells a whole result from that of a child which died. */
    return fwrite(facts, strlen(facts) + 1, 1, stdout) == 1 && fflush(stdout) == 0 ? EXIT_SUCCESS
                                                                                   : EXIT_FAILURE;
}

static void on_handle_closed(uv_handle_t *handle) {
    ScanChild *child = handle->data;
    if (--child->n_open_handles > 0)
        return;
    inbox_done(&child->inbox);
    arena_done(&child->arena);
    free(child);
}

static void close_handle(uv_handle_t *handle) {
    if (!uv_is_closing(handle))
        uv_close(handle, on_handle_closed);
}

static void on_exit_of_child(uv_process_t *process, int64_t status, int signal_number) {
    (void)status;
    (void)signal_number;
    ScanChild *child = process->data;
    child->scanner->n_unreaped--;
    close_handle((uv_handle_t *)process);
}

/* `failure` completes "the mount ...", or is NULL. */
static void end_current(RemoteScanner *scanner, const char *failure) {
    ScanChild *child = scanner->current;
    scanner->current = NULL;
    uv_timer_stop(&scanner->deadline);
    close_handle((uv_handle_t *)&child->output);
    if (!failure)
        return;

    if (!uv_is_closing((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
    monitor_skip_mount(scanner->monitor, child->mount);
    xstrreplace(&scanner->problem,
                arena_printf(&child->arena, "%s %s, so changes on it go unnoticed", child->mount, failure));
}

static void on_deadline(uv_timer_t *timer) {
    end_current(timer->data, "does not answer");
    remote_scanner_run(timer->data);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[16 << 10];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof(shared));
}

static void on_output(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    ScanChild *child = stream->data;
    RemoteScanner *scanner = child->scanner;
    if (size > 0)
        inbox_append(&child->inbox, buffer->base, (size_t)size);

    Span facts = inbox_take(&child->inbox);
    if (facts.data)
        monitor_put_remote(scanner->monitor, child->kind, child->key, (const char *)facts.data);
    if (facts.data || size < 0 || inbox_pending(&child->inbox) > OUTPUT_BYTES_MAX) {
        end_current(scanner, facts.data ? NULL : "could not be scanned");
        remote_scanner_run(scanner);
    }
}

static char **arguments_for(ScanChild *child) {
    VEC(char *) arguments = {0};
    FOR_STRINGS (word, STRINGS("gpulibd", "--scan", "--", scope_kind_name(child->kind), child->key))
        VEC_PUSH(&child->arena, arguments, arena_strdup(&child->arena, word));
    FOR_EACH (directory, child->scanner->monitor->configuration->extra_directories)
        VEC_PUSH(&child->arena, arguments, arena_strdup(&child->arena, directory));
    VEC_PUSH(&child->arena, arguments, NULL);
    return arguments.items;
}

static void start_child(RemoteScanner *scanner, const Scope *scope) {
    ScanChild *child = xcalloc(1, sizeof(ScanChild));
    *child = (ScanChild){.n_open_handles = 2, .scanner = scanner, .kind = scope->kind};
    child->key = arena_strdup(&child->arena, scope->key);
    child->mount = arena_strdup(&child->arena, scope->mount);
    scanner->current = child;

    uv_pipe_init(scanner->deadline.loop, &child->output, 0);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&child->output},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO}};
    /* By this path the child is of our own release, even after an upgrade has replaced the file. */
    uv_process_options_t options = {.exit_cb = on_exit_of_child,
                                    .file = "/proc/self/exe",
                                    .args = arguments_for(child),
                                    .env = (char *[]){NULL},
                                    .stdio_count = ARRAY_SIZE(streams),
                                    .stdio = streams};
    int r = uv_spawn(scanner->deadline.loop, &child->process, &options);
    child->process.data = child->output.data = child;
    if (r < 0) {
        close_handle((uv_handle_t *)&child->process);
        end_current(scanner, arena_printf(&child->arena, "could not be scanned (%s)", uv_strerror(r)));
        return;
    }
    /* One that is stuck must not keep the service from ending. */
    uv_unref((uv_handle_t *)&child->process);
    scanner->n_unreaped++;
    uv_read_start((uv_stream_t *)&child->output, on_allocate, on_output);
    uv_timer_start(&scanner->deadline, on_deadline, UINT64_C(1000) * QUESTION_SECONDS_MAX, 0);
}

void remote_scanner_run(RemoteScanner *scanner) {
    for (const Scope *scope; !scanner->current && (scope = monitor_take_remote(scanner->monitor));) {
        scanner->in_pass = true;
        if (scanner->n_unreaped < UNREAPED_MAX)
            start_child(scanner, scope);
        else
            xstrreplace(&scanner->problem,
                        "earlier scans of remote mounts are stuck in the kernel, so no more are started");
    }
    if (scanner->current || !scanner->in_pass)
        return;

    scanner->in_pass = false;
    xstrreplace(&scanner->last_problem, scanner->problem);
    xstrreplace(&scanner->problem, NULL);
    scanner->on_pass_ended(scanner->context);
}

void remote_scanner_init(RemoteScanner *scanner, uv_loop_t *loop, Monitor *monitor,
                         void (*on_pass_ended)(void *), void *context) {
    *scanner = (RemoteScanner){.monitor = monitor, .on_pass_ended = on_pass_ended, .context = context};
    uv_timer_init(loop, &scanner->deadline);
    scanner->deadline.data = scanner;
}

static void close_if_child(uv_handle_t *handle, void *argument) {
    (void)argument;
    if (handle->type == UV_PROCESS)
        close_handle(handle);
}

void remote_scanner_close(RemoteScanner *scanner) {
    if (scanner->current)
        end_current(scanner, "was being scanned");
    uv_walk(scanner->deadline.loop, close_if_child, NULL);
    uv_close((uv_handle_t *)&scanner->deadline, NULL);
    free(scanner->problem);
    free(scanner->last_problem);
}
