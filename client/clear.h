/* gpulibctl clear: the one command that writes a file instead of calling a method. */
#pragma once

#include "arguments.h"

/* Returns the exit status. */
int clear_faults(const Arguments *arguments);
