#include "base/encoding.h"
#include "support.h"

static void only_a_mark_chooses_the_encoding(void **state) {
    (void)state;
    assert_text(text_decode(arena, BYTES("")), "");
    assert_text(text_decode(arena, BYTES("a\xfc")), "a\xfc");
    assert_text(text_decode(arena, BYTES(UTF8_MARK "a")), "a");
    assert_text(text_decode(arena, BYTES("\xff\xfe\xfc\0")), "\u00fc");
    assert_text(text_decode(arena, BYTES("\xfe\xff\0\xfc")), "\u00fc");
    assert_null(text_decode(arena, BYTES("a\0b\0")));
    assert_null(text_decode(arena, BYTES("\0a\0b")));
}

static void damage_costs_one_character(void **state) {
    (void)state;
    assert_text(text_decode(arena, BYTES("\xff\xfe\0\xd8x\0\0\xdcy\0z")),
                REPLACEMENT_CHARACTER "x" REPLACEMENT_CHARACTER "y" REPLACEMENT_CHARACTER);
}

static void a_pair_may_lie_across_the_buffers_end(void **state) {
    (void)state;
    uint16_t units[DECODER_HELD_BYTES_MAX] = {0xfeff};
    Buffer expected = {0};
    for (size_t n = 1; n + 2 <= ARRAY_SIZE(units); n++) {
        memcpy(units + n, u"\U0001f600", 2 * sizeof(*units));
        assert_text(text_decode(arena, (Span){(const unsigned char *)units, (n + 2) * sizeof(*units)}),
                    arena_printf(arena, "%s\U0001f600", buffer_text(&expected)));
        units[n] = 0x2500;
        buffer_add(arena, &expected, "\u2500");
    }
}

static void characters_are_written_and_read_back(void **state) {
    (void)state;
    _cleanup_(utf8_done) Utf8 utf8 = {0};
    for (uint32_t code = 1; code <= 0x10ffff; code += 7) {
        char bytes[UTF8_BYTES_MAX + 2] = "";
        size_t length = utf8_write(&utf8, code, bytes);
        assert_int_equal(length == 0, code >= 0xd800 && code <= 0xdfff);
        bytes[length] = '\xff';
        Character character = utf8_read(&utf8, bytes);
        assert_int_equal(character.length, length);
        assert_int_equal(character.code, length > 0 ? code : 0);
    }
    FOR_STRINGS (bad, STRINGS("\x80", "\xc0\xaf", "\xe2\x94", "\xed\xa0\x80", "\xf4\x90\x80\x80"))
        assert_int_equal(utf8_read(&utf8, bad).length, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_a_mark_chooses_the_encoding),
        TEST(damage_costs_one_character),
        TEST(a_pair_may_lie_across_the_buffers_end),
        TEST(characters_are_written_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
