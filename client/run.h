/* `run`: runs a command under the tracer, and has a private gpulibd diagnose the trace. */
#pragma once

#include "arguments.h"

/* Returns the exit status. */
int run_command(const Arguments *arguments);
