#include "service/errand.h"

#include <signal.h>
#include <stdio.h>

#include "base/varlink.h"

enum {
    UNREAPED_MAX = 4,
    OUTPUT_BYTES_MAX = 8 << 20,
};

struct ErrandChild {
    uv_process_t process;
    uv_pipe_t output;
    int n_open_handles;
    Errand *errand;
    Inbox inbox;
};

/* The NUL tells a whole result from that of a child which died. */
int errand_deliver(const char *output) {
    return fwrite(output, strlen(output) + 1, 1, stdout) == 1 && fflush(stdout) == 0 ? EXIT_SUCCESS
                                                                                     : EXIT_FAILURE;
}

static void on_handle_closed(uv_handle_t *handle) {
    ErrandChild *child = handle->data;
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
    ErrandChild *child = process->data;
    child->errand->n_unreaped--;
    close_handle((uv_handle_t *)process);
}

static void end_current(Errand *errand, bool by_force) {
    ErrandChild *child = errand->current;
    errand->current = NULL;
    uv_timer_stop(&errand->deadline);
    close_handle((uv_handle_t *)&child->output);
    if (by_force && !uv_is_closing((uv_handle_t *)&child->process))
        uv_process_kill(&child->process, SIGKILL);
}

static void on_deadline(uv_timer_t *timer) {
    Errand *errand = timer->data;
    end_current(errand, true);
    errand->on_done(errand->context, NULL, "ran out of time");
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[16 << 10];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof(shared));
}

static void on_output(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    ErrandChild *child = stream->data;
    Errand *errand = child->errand;
    if (size > 0)
        inbox_append(&child->inbox, buffer->base, (size_t)size);

    const char *output = (const char *)inbox_take(&child->inbox).data;
    if (output || size < 0 || inbox_pending(&child->inbox) > OUTPUT_BYTES_MAX) {
        end_current(errand, !output);
        errand->on_done(errand->context, output, output ? NULL : "gave no result");
    }
}

static int spawn(ErrandChild *child, Strings arguments) {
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

const char *errand_start(Errand *errand, Strings arguments) {
    if (errand->n_unreaped >= UNREAPED_MAX)
        return "was not started, since earlier ones are stuck in the kernel";

    ErrandChild *child = errand->current = xcalloc(1, sizeof(ErrandChild));
    *child = (ErrandChild){.n_open_handles = 2, .errand = errand};
    uv_pipe_init(errand->deadline.loop, &child->output, 0);
    int r = spawn(child, arguments);
    child->process.data = child->output.data = child;
    if (r < 0) {
        close_handle((uv_handle_t *)&child->process);
        end_current(errand, false);
        return "could not be started";
    }
    /* One that is stuck must not keep the service from ending. */
    uv_unref((uv_handle_t *)&child->process);
    errand->n_unreaped++;
    uv_read_start((uv_stream_t *)&child->output, on_allocate, on_output);
    uv_timer_start(&errand->deadline, on_deadline, UINT64_C(1000) * QUESTION_SECONDS_MAX, 0);
    return NULL;
}

void errand_init(Errand *errand, uv_loop_t *loop, ErrandDone *on_done, void *context) {
    *errand = (Errand){.on_done = on_done, .context = context};
    uv_timer_init(loop, &errand->deadline);
    errand->deadline.data = errand;
}

static void close_if_child(uv_handle_t *handle, void *errand) {
    if (handle->type == UV_PROCESS && ((ErrandChild *)handle->data)->errand == errand)
        close_handle(handle);
}

void errand_close(Errand *errand) {
    if (errand->current)
        end_current(errand, true);
    uv_walk(errand->deadline.loop, close_if_child, errand);
    uv_close((uv_handle_t *)&errand->deadline, NULL);
}
