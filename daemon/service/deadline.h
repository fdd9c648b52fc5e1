/* The time limits of a question.
 *
 * The soft ones are HostOptions.deadline: the engine stops seeking, and returns what it has. A private
 * instance also has a hard one. A question that is stuck in the kernel cannot be interrupted, so a second
 * thread answers for it and ends the process. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/varlink.h"

enum {
    /* Nothing interrupts the loop. This leaves room for a Status behind the question, in gpulibctl's 2 s. */
    SERVICE_DEADLINE_MILLISECONDS = 1000,
    HARD_DEADLINE_MILLISECONDS = QUESTION_SECONDS_MAX * 1000,
    SOFT_DEADLINE_MILLISECONDS = HARD_DEADLINE_MILLISECONDS - 3000,
};

typedef struct Deadline {
    int fd; /* where the error goes */
    unsigned milliseconds;
    _Atomic(const char *) progress;
    clockid_t processor_clock; /* of the thread that answers */
    int64_t processor_before;  /* what that showed at the start */
    bool met;
    uv_mutex_t mutex;
    uv_cond_t condition;
    uv_thread_t thread;
    bool running;
} Deadline;

void deadline_start(Deadline *deadline, int fd, unsigned milliseconds);
/* Call it before freeing what `progress` points at. */
void deadline_stop(Deadline *deadline);

/* After a stop to wait for the caller's own input. The time starts anew. */
void deadline_resume(Deadline *deadline);
