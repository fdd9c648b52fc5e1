/* Which program a question is about, and whether the kernel would hand it to a loader. */
#pragma once

#include "attempt/fault.h"

typedef struct Start {
    Launch launch;         /* without a glibc, there is no loader to model */
    bool is_question;      /* the question is about the program itself, not about a library that it opens */
    const Lookup *refused; /* what execve() would stumble over, or NULL */
} Start;

Start start_prepare(Attempt *attempt, ElfDepth depth);
