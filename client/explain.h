/* explain: of words, a file or standard input, or of a cause's code. */
#pragma once

#include "arguments.h"

/* Returns the exit status. */
int perform_explain(const Arguments *arguments);
