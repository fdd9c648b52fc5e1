/* `gpulibctl complete libraries|causes` serves the completion scripts in this folder. It prints a word to a
 * line, as its own bytes, so that no script has to parse JSON or keep a list. */
#pragma once

#include "../arguments.h"

/* Returns the exit status. */
int print_completions(const Arguments *arguments);
