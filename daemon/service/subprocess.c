#include "service/subprocess.h"

#include <signal.h>
#include <stdio.h>

#include "base/varlink.h"

enum {
    STUCK_MAX = 4,
    DYING_MILLISECONDS = 1000, /* a child that is still there this long after its end is stuck */
    OUTPUT_BYTES_MAX = 8 << 20,
};

struct Child {
    uv_process_t process;
    uv_pipe_t output;
    int n_open_handles;
    Subprocess *subprocess;
    Inbox inbox;
    uint64_t ended; /* loop time at which it delivered or was killed */
};

/* The NUL tells a whole result from that of a child which died. */
int subprocess_deliver(const char *output) {
    return fwrite(output, strlen(output) + 1, 1, stdout) == 1 && fflush(stdout) == 0 ? EXIT_SUCCESS
                                                                                     : EXIT_FAILURE;
}

static void on_handle_closed(uv_handle_t *handle) {
    Child *child = handle->data;
    if (--child->n_open_handles > 0)
        return;
    inbox_done(&child->inbox);
    free(child);
}

static void close_handle(uv_handle_t *handle) {
    if (!uv_is_closing(handle))
        uv_close(handle, on_handle_closed);
}

static void on_exit_of_child(uv_process_t *process, int64_t status, int signal_number) {
    (void)status;
    (void)signal_number;
    close_handle((uv_handle_t *)process);
}

static void end_current(Subprocess *subprocess, bool by_force) {
    Child *child = subprocess->current;
    subprocess->current = NULL;
    child->ended = uv_now(subprocess->deadline.loop);
    uv_timer_stop(&subprocess->deadline);
    close_handle((uv_handle_t *)&child->output);
    if (by_force && !uv_is_closing((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
}

static void on_deadline(uv_timer_t *timer) {
    Subprocess *subprocess = timer->data;
    end_current(subprocess, true);
    subprocess->on_done(subprocess->context, NULL, "ran out of time");
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[16 << 10];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof(shared));
}

static void on_output(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    Child *child = stream->data;
    Subprocess *subprocess = child->subprocess;
    if (size > 0)
        inbox_append(&child->inbox, buffer->base, (size_t)size);

    const char *output = (const char *)inbox_take(&child->inbox).data;
    if (output || size < 0 || inbox_pending(&child->inbox) > OUTPUT_BYTES_MAX) {
        end_current(subprocess, !output);
        subprocess->on_done(subprocess->context, output, output ? NULL : "gave no result");
    }
}

static int spawn(Child *child, Strings arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    char **words = arena_alloc(&arena, arguments.n + 2, sizeof(char *));
    words[0] = arena_strdup(&arena, "gpulibd");
    for (size_t i = 0; i < arguments.n; i++)
        words[i + 1] = arena_strdup(&arena, arguments.items[i]);

    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&child->output},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO}};
    /* By this path the child is of our own release, even after an upgrade has replaced the file. */
    uv_process_options_t options = {.exit_cb = on_exit_of_child,
                                    .file = "/proc/self/exe",
                                    .args = words,
                                    .env = (char *[]){NULL},
                                    .stdio_count = ARRAY_SIZE(streams),
                                    .stdio = streams};
    return uv_spawn(child->output.loop, &child->process, &options);
}

static const Child *child_of(const Subprocess *subprocess, const uv_handle_t *handle) {
    const Child *child = handle->type == UV_PROCESS && !uv_is_closing(handle) ? handle->data : NULL;
    return child && child->subprocess == subprocess ? child : NULL;
}

static void count_if_stuck(uv_handle_t *handle, void *context) {
    Subprocess *subprocess = context;
    const Child *child = child_of(subprocess, handle);
    subprocess->n_stuck += child && uv_now(handle->loop) - child->ended >= DYING_MILLISECONDS;
}

const char *subprocess_start(Subprocess *subprocess, Strings arguments) {
    subprocess->n_stuck = 0;
    uv_walk(subprocess->deadline.loop, count_if_stuck, subprocess);
    if (subprocess->n_stuck >= STUCK_MAX)
        return "was not started, since earlier ones are stuck in the kernel";

    Child *child = subprocess->current = xcalloc(1, sizeof(Child));
    *child = (Child){.n_open_handles = 2, .subprocess = subprocess};
    uv_pipe_init(subprocess->deadline.loop, &child->output, 0);
    int r = spawn(child, arguments);
    child->process.data = child->output.data = child;
    if (r < 0) {
        close_handle((uv_handle_t *)&child->process);
        end_current(subprocess, false);
        return "could not be started";
    }
    /* One that is stuck must not keep the service from ending. */
    uv_unref((uv_handle_t *)&child->process);
    uv_read_start((uv_stream_t *)&child->output, on_allocate, on_output);
    uv_timer_start(&subprocess->deadline, on_deadline, UINT64_C(1000) * QUESTION_SECONDS_MAX, 0);
    return NULL;
}

void subprocess_init(Subprocess *subprocess, uv_loop_t *loop, SubprocessDone *on_done, void *context) {
    *subprocess = (Subprocess){.on_done = on_done, .context = context};
    uv_timer_init(loop, &subprocess->deadline);
    subprocess->deadline.data = subprocess;
}

static void close_if_child(uv_handle_t *handle, void *subprocess) {
    if (child_of(subprocess, handle))
        close_handle(handle);
}

void subprocess_close(Subprocess *subprocess) {
    if (subprocess->current)
        end_current(subprocess, true);
    uv_walk(subprocess->deadline.loop, close_if_child, subprocess);
    uv_close((uv_handle_t *)&subprocess->deadline, NULL);
}
