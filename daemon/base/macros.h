/* The few language helpers that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_close_ _cleanup_(closep)
#define _printf_(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Visits a pointer to each row of a static table. */
#define FOR_ROWS(row, table) for (typeof(&(table)[0]) row = (table); row < (table) + ARRAY_SIZE(table); row++)

/* A NULL-terminated list of string literals, and a loop over such a list (which may be NULL). */
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FOR_STRINGS(item, list)                                                                              \
    for (const char *const *item##_at = (list), *item; item##_at && (item = *item##_at); item##_at++)

static inline void closep(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

/* Moves a descriptor out of a _cleanup_close_ variable. */
static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}
