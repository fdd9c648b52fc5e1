#include "service/deadline.h"

#include <pthread.h>

#define NANOSECONDS_PER_MILLISECOND INT64_C(1000000)

enum {
    /* A thread that gets no processor time in this last part of its limit is asleep in a system call. */
    LAST_PART = 5,
};

static int64_t processor_milliseconds(const Deadline *deadline) {
    struct timespec used = {0};
    clock_gettime(deadline->processor_clock, &used);
    return (int64_t)used.tv_sec * 1000 + used.tv_nsec / NANOSECONDS_PER_MILLISECOND;
}

static void wait_unless_met(Deadline *deadline, unsigned milliseconds) {
    uint64_t end = uv_hrtime() + (uint64_t)(milliseconds * NANOSECONDS_PER_MILLISECOND);
    for (uint64_t now; !deadline->met && (now = uv_hrtime()) < end;)
        (void)uv_cond_timedwait(&deadline->condition, &deadline->mutex, end - now);
}

static json_object *timed_out(Deadline *deadline, int64_t before_last_part) {
    int64_t used = processor_milliseconds(deadline);
    json_object *error =
        varlink_error(GPULIB_INTERFACE ".TimedOut", "path", atomic_load(&deadline->progress));
    json_object *parameters = json_member(error, "parameters");
    json_set_string(parameters, "activity", used - before_last_part > 1 ? "computing" : "waiting");
    json_set_integer(parameters, "processor_milliseconds", used - deadline->processor_before);
    return error;
}

static void keep_watch(void *argument) {
    Deadline *deadline = argument;
    unsigned last_part = deadline->milliseconds / LAST_PART;

    uv_mutex_lock(&deadline->mutex);
    wait_unless_met(deadline, deadline->milliseconds - last_part);
    int64_t before_last_part = processor_milliseconds(deadline);
    wait_unless_met(deadline, last_part);
    if (!deadline->met) {
        varlink_send(deadline->fd, timed_out(deadline, before_last_part));
        _exit(EXIT_FAILURE);
    }
    uv_mutex_unlock(&deadline->mutex);
}

void deadline_start(Deadline *deadline, int fd, unsigned milliseconds) {
    *deadline = (Deadline){.fd = fd, .milliseconds = milliseconds, .progress = "/"};
    if (pthread_getcpuclockid(pthread_self(), &deadline->processor_clock) != 0)
        deadline->processor_clock = CLOCK_PROCESS_CPUTIME_ID;
    deadline->processor_before = processor_milliseconds(deadline);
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
    deadline_start(deadline, deadline->fd, deadline->milliseconds);
}
