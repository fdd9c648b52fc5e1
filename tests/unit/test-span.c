#include "base/span.h"

#include "support.h"

#define SAMPLE BYTES("\x01\x02\x03\x04\x05\x06\x07\xf8name\0tail")

static void integers_in_both_byte_orders(void **state) {
    (void)state;
    assert_int_equal(span_integer(SAMPLE, 7, 1, false), 0xf8);
    assert_int_equal(span_integer(SAMPLE, 1, 2, false), 0x0302);
    assert_int_equal(span_integer(SAMPLE, 1, 3, true), 0x020304);
    assert_true(span_integer(SAMPLE, 0, 8, false) == UINT64_C(0xf807060504030201));
    assert_true(span_integer(SAMPLE, 0, 8, true) == UINT64_C(0x01020304050607f8));
}

static void ranges_cannot_wrap(void **state) {
    (void)state;
    Span span = span_of_text("abcd");
    assert_true(span_holds(span, 0, 4));
    assert_true(span_holds(span, 4, 0));
    assert_false(span_holds(span, 5, 0));
    assert_false(span_holds(span, 2, UINT64_MAX));
    assert_false(span_holds(span, UINT64_MAX, 2));
    assert_null(span_slice(span, 3, 2).data);
    assert_null(span_from(span, UINT64_MAX).data);
    assert_ptr_equal(span_slice(span, 1, 2).data, span.data + 1);
    assert_int_equal(span_from(span, 1).size, 3);
}

static void a_zeroed_span_holds_nothing(void **state) {
    (void)state;
    Span none = {0};
    assert_false(span_holds(none, 0, 0));
    assert_false(span_starts_with(none, "a"));
    assert_null(span_string(none, 0));
    assert_null(span_after(none, "a").data);
}

static void every_cut_gives_the_whole_value_or_none(void **state) {
    (void)state;
    for (size_t n = 0; n <= SAMPLE.size; n++) {
        Span cut = cut_bytes(SAMPLE, n);
        assert_int_equal(span_integer(cut, 2, 4, true), n >= 6 ? 0x03040506 : 0);
        assert_int_equal(span_starts_with(cut, "\x01\x02\x03"), n >= 3);
        assert_text(span_string(cut, 8), n >= 13 ? "name" : NULL);
        assert_null(span_string(cut, 13));
        assert_ptr_equal(span_after(cut, "name").data, n >= 12 ? cut.data + 12 : NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(integers_in_both_byte_orders),
        TEST(ranges_cannot_wrap),
        TEST(a_zeroed_span_holds_nothing),
        TEST(every_cut_gives_the_whole_value_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
