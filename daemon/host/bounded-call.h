/* A call that may hang or crash, made in a forked child. A thread would not do: one that is stuck in the
 * kernel keeps its process from ending, and every descriptor open. */
#pragma once

#include "base/macros.h"

/* Runs in the child, which has none of our descriptors and frees nothing. Returns 0 or a negative errno. */
typedef int BoundedFunction(const void *argument, void *result);

/* The function's return value, with `size` bytes of its result. -ETIMEDOUT if it took too long, -ECANCELED if
 * the child died, or the negative errno of starting it. */
int bounded_call(BoundedFunction *function, const void *argument, void *result, size_t size,
                 int milliseconds);
