/* Two packages that own one file. pip lets the later one overwrite it without a word. */
#pragma once

#include "attempt/fault.h"

/* Without `fault`, all conflicts; with one, those that may have caused it. */
void check_conflicts(const Inquiry *inquiry, const Attempt *attempt, const Fault *fault, Findings *findings);
