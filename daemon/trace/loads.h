/* Picks from a trace the starts and the calls of dlopen() that are worth a question. */
#pragma once

#include "inquiry/inquiry.h"
#include "trace/harm.h"

/* Each question once. What is passed over, and each program that the tracer was not in, goes into the answer.
 */
TracedLoads pick_loads(const Inquiry *inquiry, const TracedRun *run, Answer *answer);
TracedLoad load_of_open(Arena *arena, const TracedProcess *process, const TracedOpen *open, Fate fate);
