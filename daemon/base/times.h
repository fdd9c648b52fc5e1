/* Times of day as seconds since 1970, and lengths of time in seconds. */
#pragma once

#include <time.h>

#include "base/arena.h"

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

/* A file's time can be any number, so this wraps instead of overflowing. */
static inline int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec);
}

int64_t milliseconds_monotonic(void);

/* "2026-03-14 09:26:53", in this process's time zone; with its name if `with_zone` is set. */
const char *time_format(Arena *arena, int64_t time, bool with_zone);
/* A local "2026-03-14", with "09:26" or "09:26:53" if it likes, and then a zone such as "+0100" or "Z".
 * Returns what follows it, or NULL. */
const char *time_parse(const char *text, int64_t *ret);
/* "90", "90s", "5 min", "2h", "3d" or "1w". */
bool duration_parse(const char *text, int64_t *ret);
