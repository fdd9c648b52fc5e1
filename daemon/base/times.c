#include "base/times.h"

#include <strings.h>
#include <time.h>

#include "base/text.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    DURATION_DIGITS_MAX = 9,
};

static const struct {
    const char *const *names;
    int64_t seconds;
} units[] = {
    {STRINGS("", "s", "sec", "second", "seconds"), 1},
    {STRINGS("m", "min", "minute", "minutes"), MINUTE},
    {STRINGS("h", "hour", "hours"), HOUR},
    {STRINGS("d", "day", "days"), DAY},
    {STRINGS("w", "week", "weeks"), INT64_C(7) * DAY},
};

int64_t milliseconds_monotonic(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const char *time_format(Arena *arena, int64_t time, bool with_zone) {
    struct tm fields;
    char text[64];
    tzset();
    if (!localtime_r(&(time_t){time}, &fields) || strftime(text, sizeof(text), "%F %T", &fields) == 0)
        return "?";
    return with_zone ? arena_printf(arena, "%s %s", text, fields.tm_zone) : arena_strdup(arena, text);
}

const char *time_parse(const char *text, int64_t *ret) {
    FOR_STRINGS (format, STRINGS("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
                                 "%Y-%m-%d")) {
        struct tm fields = {.tm_isdst = -1};
        const char *rest = strptime(text, format, &fields);
        if (!rest)
            continue;

        struct tm zone = {0};
        const char *after_zone = *rest && strchr("+-Z", *rest) ? strptime(rest, "%z", &zone) : NULL;
        *ret = after_zone ? timegm(&fields) - zone.tm_gmtoff : mktime(&fields);
        return after_zone ? after_zone : rest;
    }
    return NULL;
}

bool duration_parse(const char *text, int64_t *ret) {
    size_t n_digits = strspn(text, DIGITS);
    const char *unit = text + n_digits + strspn(text + n_digits, " ");
    if (n_digits == 0 || n_digits > DURATION_DIGITS_MAX)
        return false;

    FOR_ROWS (row, units) {
        FOR_STRINGS (name, row->names) {
            if (strcasecmp(unit, name) == 0) {
                *ret = leading_number(text) * row->seconds;
                return true;
            }
        }
    }
    return false;
}
