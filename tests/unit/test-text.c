#include "base/text.h"

#include <limits.h>

#include "support.h"

static int sign(int number) {
    return (number > 0) - (number < 0);
}

static void versions_have_the_order_of_the_cache(void **state) {
    (void)state;
    static const char *const ascending[] = {"",
                                            "libGL.so",
                                            "libcuda.so",
                                            "libcuda.so.bak",
                                            "libcuda.so.1",
                                            "libcuda.so.1.0",
                                            "libcuda.so.1.0.bak",
                                            "libcuda.so.535.9",
                                            "libcuda.so.535.104",
                                            "libcuda.so.99999999999999999999998",
                                            "libcuda.so.99999999999999999999999",
                                            "libcudart.so",
                                            "libcuda2.so"};
    FOR_ROWS (a, ascending)
        FOR_ROWS (b, ascending)
            assert_int_equal(sign(version_compare(*a, *b)), sign((int)(a - b)));
}

static void leading_zeros_do_not_count(void **state) {
    (void)state;
    assert_int_equal(version_compare("libcuda.so.01", "libcuda.so.1"), 0);
    assert_int_equal(version_compare("1.000.2", "1.0.02"), 0);
}

static void every_cut_of_a_version_is_older(void **state) {
    (void)state;
    const char *sample = "libcuda.so.535.104.05";
    for (size_t n = 0; n < strlen(sample); n++) {
        assert_true(version_compare(cut_text(sample, n), sample) < 0);
        assert_true(version_compare(sample, cut_text(sample, n)) > 0);
    }
}

static void leading_numbers(void **state) {
    (void)state;
    assert_int_equal(leading_number("535.104"), 535);
    assert_int_equal(leading_number("010"), 10);
    assert_int_equal(leading_number("-1"), 0);
    assert_int_equal(leading_number(" 1"), 0);
    assert_int_equal(leading_number("99999999999999999999999"), UINT_MAX);
}

static void ends_of_strings(void **state) {
    (void)state;
    assert_text(starts_with("libcuda", "lib"), "cuda");
    assert_null(starts_with("li", "lib"));
    assert_true(ends_with("a.so", ".so"));
    assert_false(ends_with("so", ".so"));
    assert_text(text_trim(arena, " \ta b\r\n", BLANKS), "a b");
    assert_text(text_trim(arena, "  ", BLANKS), "");
}

static void only_splitting_keeps_empty_fields(void **state) {
    (void)state;
    assert_strings(text_split(arena, ":a;;b:", ":;"), "|a||b|");
    assert_strings(text_words(arena, ":a;;b:", ":;"), "a|b");
    assert_int_equal(text_split(arena, "", ":").n, 1);
    assert_int_equal(text_words(arena, "", ":").n, 0);
}

static void every_cut_splits_and_joins_again(void **state) {
    (void)state;
    const char *sample = "::/usr/local/cuda/lib64:/opt/a b::/opt/rocm/lib:";
    for (size_t n = 0; n <= strlen(sample); n++) {
        const char *cut = cut_text(sample, n);
        assert_text(strings_join(arena, text_split(arena, cut, ":"), ":"), cut);
        assert_false(strings_contain(text_words(arena, cut, ":"), ""));
    }
}

static void summaries_never_say_one_more(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"", ""}, {"a", "a"}, {"a b", "a and b"}, {"a b c", "a, b and c"}, {"a b c d", "a, b and 2 more"}};
    FOR_ROWS (row, rows)
        assert_text(strings_summarize(arena, text_words(arena, (*row)[0], " "), 2), (*row)[1]);
}

static void lists_as_sets(void **state) {
    (void)state;
    Strings strings = text_words(arena, "c a c b a", " ");
    strings_sort_unique(&strings);
    assert_false(strings_add(arena, &strings, "b"));
    assert_true(strings_add(arena, &strings, "A"));
    assert_strings(strings, "a|b|c|A");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(versions_have_the_order_of_the_cache),
        TEST(leading_zeros_do_not_count),
        TEST(every_cut_of_a_version_is_older),
        TEST(leading_numbers),
        TEST(ends_of_strings),
        TEST(only_splitting_keeps_empty_fields),
        TEST(every_cut_splits_and_joins_again),
        TEST(summaries_never_say_one_more),
        TEST(lists_as_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
