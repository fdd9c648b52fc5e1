/* From the trace of a command to the diagnosis that why() gives, as each of its processes would have asked.
 */
#pragma once

#include "inquiry/inquiry.h"
#include "trace/trace.h"

typedef struct TracedRun {
    const char *program; /* the command's first word */
    bool executed;
    bool failed;    /* its status was not 0 */
    bool signalled; /* it, or a child of its shell, was ended by a signal */
    bool left_processes;
    Trace trace;
} TracedRun;

/* The inquiry has the caller's environment. The answer has no query. */
Answer diagnose_run(Inquiry *inquiry, const TracedRun *run);
