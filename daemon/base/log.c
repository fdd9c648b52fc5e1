#include "base/log.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

static char last_error[512];

void log_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(last_error, sizeof(last_error), format, arguments);
    va_end(arguments);
}

const char *log_last_error(void) {
    return last_error;
}
