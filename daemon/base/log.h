/* Messages for standard error, prefixed with the program's name. */
#pragma once

#include "base/macros.h"

void log_error(const char *format, ...) _printf_(1, 2);
/* For readers that see standard output alone. "" if there was none, and cut if it was long. */
const char *log_last_error(void);
