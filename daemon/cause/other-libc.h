/* A library that was built for glibc in a program of musl's, or the other way round. What the loader then
 * says, of a missing symbol or a missing library, only leads astray. */
#pragma once

#include "attempt/attempt.h"

/* Whether that is the cause of this fault. If so, the finding says it, and what to do. */
bool is_built_for_other_libc(const Attempt *attempt, const Fault *fault, Finding *ret);
