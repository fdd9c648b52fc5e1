/* Finding a repair that works: each remedy is applied to a copy of the host, and the question is asked again.
 */
#pragma once

#include "cause/diagnosis.h"
#include "repair/verify.h"

/* At most one hint for root and one for the caller, the better first. The goal's fault is the one that was
 * diagnosed.
 */
Hints find_repairs(const Diagnosis *diagnosis, const Goal *goal);
