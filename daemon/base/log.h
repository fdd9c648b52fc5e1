/* Messages for standard error, prefixed with the program's name. */
#pragma once

#include "base/macros.h"

void log_error(const char *format, ...) _printf_(1, 2);
