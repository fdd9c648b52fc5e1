#include "base/times.h"

#include "support.h"

static void times_are_local_unless_they_name_a_zone(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t time;
    } cases[] = {{"1970-01-02", 82800},
                 {"1970-01-02 00:01", 82860},
                 {"1970-01-02T00:01:02", 82862},
                 {"1970-01-02T00:00:00Z", 86400},
                 {"1970-01-02T00:00:00-0200", 93600}};
    FOR_ROWS (row, cases) {
        int64_t time = 0;
        assert_text(time_parse(row->text, &time), "");
        assert_int_equal(time, row->time);
    }
    assert_null(time_parse("1970-13-01", &(int64_t){0}));
    assert_text(time_format(arena, 82862, true), "1970-01-02 00:01:02 CET");
}

static void durations_take_units(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {{"90", 90}, {"90s", 90}, {"5 min", 300}, {"2H", 7200}, {"3 days", 259200}, {"1w", 604800}};
    FOR_ROWS (row, cases) {
        int64_t seconds = 0;
        assert_true(duration_parse(row->text, &seconds));
        assert_int_equal(seconds, row->seconds);
    }
    FOR_STRINGS (text, STRINGS("", "h", "-1", "1.5h", "2 fortnights", "99999999999"))
        assert_false(duration_parse(text, &(int64_t){0}));
}

int main(void) {
    setenv("TZ", "CET-1", 1);
    const struct CMUnitTest tests[] = {TEST(times_are_local_unless_they_name_a_zone),
                                       TEST(durations_take_units)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
