/* From an attempt's faults to findings with hints: one for each thing that has to change. */
#pragma once

#include "attempt/fault.h"

/* What could not be checked for them goes into the answer. */
Findings findings_for(const Attempt *attempt, Faults faults, Answer *answer);

/* Whether the answer has a finding for it already, so that it needs no diagnosis. */
bool is_reported(const Answer *answer, const Fault *fault);
