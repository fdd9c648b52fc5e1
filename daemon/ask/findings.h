/* From an attempt's faults to findings with hints: one for each thing that has to change. */
#pragma once

#include "attempt/attempt.h"

void add_findings(const Attempt *attempt, Faults faults, Answer *answer);
