/* What the tracer could not see. A program that was launched and is not in the trace says why by its file. */
#pragma once

#include "inquiry/inquiry.h"
#include "trace/harm.h"

/* Says which programs those are, and returns the ones that can be asked about. */
TracedLoads find_unseen(const Inquiry *inquiry, const TracedRun *run, Answer *answer);
