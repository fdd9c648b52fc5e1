/* Work that may hang or take long, done by a child of the service: one at a time, and with a deadline. */
#pragma once

#include <uv.h>

#include "base/text.h"

typedef struct Child Child;

/* Either `output` is given, or `failure`, which completes "It ...". */
typedef void SubprocessDone(void *context, const char *output, const char *failure);

typedef struct Subprocess {
    uv_timer_t deadline;
    SubprocessDone *on_done;
    void *context;
    Child *current;   /* NULL while none is running */
    unsigned n_stuck; /* earlier ones that the kernel had not let go at the last start */
} Subprocess;

void subprocess_init(Subprocess *subprocess, uv_loop_t *loop, SubprocessDone *on_done, void *context);
/* Runs gpulibd with these arguments. Returns NULL, or a failure, which on_done is then not told of. */
const char *subprocess_start(Subprocess *subprocess, Strings arguments);
void subprocess_close(Subprocess *subprocess);

/* The child's side. Returns its exit status. */
int subprocess_deliver(const char *output);
