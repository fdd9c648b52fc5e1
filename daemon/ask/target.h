/* What only a process or a unit can have wrong: its environment, its sandbox, and libraries that were
 * replaced. */
#pragma once

#include "cause/diagnosis.h"

/* Names the deeper cause where the fault comes from how the target was started. Returns whether it has also
 * said all that there is to do. */
bool blame_target(const Diagnosis *diagnosis, Finding *finding);
/* Adds the findings of the target itself. With an attempt, only those that bear on its question. */
void check_target(const Inquiry *inquiry, const Attempt *attempt, Answer *answer);
/* Says in the answer whose point of view it is. */
void describe_target(const Inquiry *inquiry, Answer *answer);
