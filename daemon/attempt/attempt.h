/* Loading the question's library into a process that never runs. */
#pragma once

#include "attempt/fault.h"

/* On the host as it is. With ELF_HEADERS, this only finds the root. */
Attempt *attempt_run(const Inquiry *inquiry, ElfDepth depth);
Attempt *attempt_run_in(const Inquiry *inquiry, World world);

/* The world of a new start of the attempt's program, on a what-if layer that has no edits yet. */
World attempt_restarted(const Attempt *attempt);
