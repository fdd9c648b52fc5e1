/* What keeps a snap from the GPU, from inside it or by --pid. */
#pragma once

#include "attempt/fault.h"

/* `attempt` is NULL for doctor. */
void check_snap(const Inquiry *inquiry, const Attempt *attempt, Answer *answer);
