/* The time limit of a private instance. A question that is stuck on a hung mount cannot be interrupted, so a
 * second thread answers for it, naming the path, and ends the process. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/macros.h"

typedef struct Deadline {
    int fd; /* where the error goes */
    _Atomic(const char *) progress;
    bool met;
    uv_mutex_t mutex;
    uv_cond_t condition;
    uv_thread_t thread;
    bool running;
} Deadline;

void deadline_start(Deadline *deadline, int fd);
/* Call it before freeing what `progress` points at. */
void deadline_stop(Deadline *deadline);

/* After a stop to wait for the caller's own input. The time starts anew. */
void deadline_resume(Deadline *deadline);
