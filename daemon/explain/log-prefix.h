/* What loggers and quoting put in front of each line. It would stand in the middle of a wrapped message. */
#pragma once

#include <stddef.h>

/* The line's words are one blank apart. */
size_t log_prefix_length(const char *line);
