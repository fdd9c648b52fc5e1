#include "service/deadline.h"

#include "base/varlink.h"

#define NANOSECONDS UINT64_C(1000000000)

static void keep_watch(void *argument) {
    Deadline *deadline = argument;
    uint64_t end = uv_hrtime() + QUESTION_SECONDS_MAX * NANOSECONDS;

    uv_mutex_lock(&deadline->mutex);
    for (uint64_t now; !deadline->met && (now = uv_hrtime()) < end;)
        (void)uv_cond_timedwait(&deadline->condition, &deadline->mutex, end - now);
    if (!deadline->met) {
        varlink_send(deadline->fd,
                     varlink_error(GPULIB_INTERFACE ".TimedOut", "path", atomic_load(&deadline->progress)));
        _exit(EXIT_FAILURE);
    }
    uv_mutex_unlock(&deadline->mutex);
}

void deadline_start(Deadline *deadline, int fd) {
    *deadline = (Deadline){.fd = fd, .progress = "/"};
    if (uv_mutex_init(&deadline->mutex) < 0 || uv_cond_init(&deadline->condition) < 0)
        abort();
    /* A user at the limit of processes still gets an answer; the client has a time limit of its own. */
    deadline->running = uv_thread_create(&deadline->thread, keep_watch, deadline) == 0;
}

void deadline_stop(Deadline *deadline) {
    uv_mutex_lock(&deadline->mutex);
    deadline->met = true;
    uv_cond_signal(&deadline->condition);
    uv_mutex_unlock(&deadline->mutex);

    if (deadline->running)
        uv_thread_join(&deadline->thread);
    uv_cond_destroy(&deadline->condition);
    uv_mutex_destroy(&deadline->mutex);
}

void deadline_resume(Deadline *deadline) {
    deadline_start(deadline, deadline->fd);
}
