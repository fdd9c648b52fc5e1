#include "monitor/policy.h"

#include "support.h"

static const char sample[] = "\xef\xbb\xbf# comment\r\n"
                             "  extradirectory = \"/apps/my cuda/\" \r\n"
                             "ExtraDirectory=/apps/rocm\r\n"
                             "\r\n"
                             "CHECKINTERVAL=5 min\r\n"
                             "HistorySize=2M\r\n"
                             "Silence=stub-library /usr/local/*\r\n"
                             "Silence=stale-cache";

static Configuration parsed(Span bytes) {
    Configuration configuration = configuration_default();
    configuration_parse(arena, &configuration, "f", bytes);
    return configuration;
}

static Strings complaints_of(Configuration configuration) {
    Strings lines = {0};
    FOR_EACH (complaint, configuration.complaints)
        VEC_PUSH(arena, lines, arena_printf(arena, "%s: %s", complaint.place, complaint.text));
    return lines;
}

static void a_file_from_a_windows_editor_is_read_whole(void **state) {
    (void)state;
    Configuration configuration = parsed(BYTES(sample));
    assert_strings(complaints_of(configuration), "");
    assert_strings(configuration.extra_directories, "/apps/my cuda|/apps/rocm");
    assert_int_equal(configuration.check_seconds, 300);
    assert_int_equal(configuration.history_bytes, 2 << 20);
    assert_true(configuration_silences(&configuration, CAUSE_STUB_LIBRARY, "/usr/local/lib/x", "x"));
    assert_false(configuration_silences(&configuration, CAUSE_STUB_LIBRARY, "/opt/x", "x"));
    assert_true(configuration_silences(&configuration, CAUSE_STALE_CACHE, "/opt/x", "x"));
}

static void a_comment_may_follow_a_value(void **state) {
    (void)state;
    Configuration configuration =
        parsed(BYTES("ExtraDirectory=/a  # checked\nExtraDirectory=/b#1;2\t; too\n"
                     "ExtraDirectory = '/c #1' # it's here\nCheckInterval=5s # why\n"
                     "Silence=stale-cache # known\nHistorySize= # as usual\n"));
    assert_strings(complaints_of(configuration), "");
    assert_strings(configuration.extra_directories, "/a|/b#1;2|/c #1");
    assert_int_equal(configuration.check_seconds, 5);
    assert_true(configuration_silences(&configuration, CAUSE_STALE_CACHE, "/opt/x", "x"));
}

static void line_ends_and_a_comments_encoding_make_no_difference(void **state) {
    (void)state;
    FOR_STRINGS (end, STRINGS("\n", "\r\n", "\r", " \t\n  \n", "\n# Z\xfcrich\r\n")) {
        const char *text = text_replace(arena, "ExtraDirectory=/m\xc3\xbcller|CheckInterval=5s|", "|", end);
        Configuration configuration = parsed(span_of_text(text));
        assert_strings(complaints_of(configuration), "");
        assert_strings(configuration.extra_directories, "/m\xc3\xbcller");
        assert_int_equal(configuration.check_seconds, 5);
    }
}

static void an_empty_value_restores_the_default(void **state) {
    (void)state;
    Configuration configuration = parsed(BYTES(sample));
    configuration_parse(arena, &configuration, "g", BYTES("ExtraDirectory=\nCheckInterval=\nSilence=\n"));
    assert_strings(configuration.extra_directories, "");
    assert_int_equal(configuration.check_seconds, configuration_default().check_seconds);
    assert_int_equal(configuration.silences.n, 0);
}

static void a_bad_line_is_named_and_changes_nothing(void **state) {
    (void)state;
    FOR_STRINGS (line, STRINGS("CheckInterval=0", "CheckInterval=soon", "CheckInterval=99999999999999999999",
                               "HistorySize=1", "HistorySize=99999999999G", "ExtraDirectory=lib",
                               "Silence=no-such-code", "Colour=red", "[Section]")) {
        Configuration configuration =
            parsed(span_of_text(arena_printf(arena, "CheckInterval=7\n%s\n", line)));
        require(configuration.complaints.n == 1);
        assert_text(configuration.complaints.items[0].place, "f:2");
        assert_int_equal(configuration.check_seconds, 7);
        assert_int_equal(configuration.history_bytes, configuration_default().history_bytes);
    }
}

static void utf16_is_read_unless_it_is_damaged(void **state) {
    (void)state;
    static const uint16_t line[] = u"\ufeffExtraDirectory=/\u00fc\U0001f600\r\n";
    Span whole = {(const unsigned char *)line, sizeof(line) - sizeof(*line)};
    assert_strings(complaints_of(parsed(whole)), "");
    assert_strings(parsed(whole).extra_directories, "/\u00fc\U0001f600");
    assert_strings(complaints_of(parsed(BYTES("\0#\0\n"))),
                   "f:1: it holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8");

    Configuration cut = parsed(span_slice(whole, 0, whole.size - 3 * sizeof(*line)));
    assert_strings(complaints_of(cut),
                   "f:1: the value has a character that cannot be decoded; save the file as UTF-8");
    assert_strings(cut.extra_directories, "");
}

static void a_cut_spoils_one_line_at_most(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(sample); n++) {
        Configuration configuration = parsed(cut_bytes(BYTES(sample), n));
        assert_in_range(configuration.complaints.n, 0, 1);
        assert_in_range(configuration.check_seconds, 1, 300);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_from_a_windows_editor_is_read_whole),
        TEST(a_comment_may_follow_a_value),
        TEST(line_ends_and_a_comments_encoding_make_no_difference),
        TEST(an_empty_value_restores_the_default),
        TEST(a_bad_line_is_named_and_changes_nothing),
        TEST(utf16_is_read_unless_it_is_damaged),
        TEST(a_cut_spoils_one_line_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
