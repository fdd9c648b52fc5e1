#include "base/log.h"

#include <err.h>
#include <stdarg.h>

void log_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
}
