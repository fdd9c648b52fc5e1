/* Work that may hang or take long, done by a child of the service: one at a time, and with a deadline. */
#pragma once

#include <uv.h>

#include "base/text.h"

typedef struct ErrandChild ErrandChild;

/* Either `output` is given, or `failure`, which completes "It ...". */
typedef void ErrandDone(void *context, const char *output, const char *failure);

typedef struct Errand {
    uv_timer_t deadline;
    ErrandDone *on_done;
    void *context;
    ErrandChild *current; /* NULL while none is running */
    unsigned n_unreaped;  /* killed, and still stuck in the kernel */
} Errand;

void errand_init(Errand *errand, uv_loop_t *loop, ErrandDone *on_done, void *context);
/* Runs gpulibd with these arguments. Returns NULL, or a failure, which on_done is then not told of. */
const char *errand_start(Errand *errand, Strings arguments);
void errand_close(Errand *errand);

/* The child's side. Returns its exit status. */
int errand_deliver(const char *output);
