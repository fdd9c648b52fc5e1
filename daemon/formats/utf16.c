#include "formats/utf16.h"

enum {
    UNIT = 2,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0xfc00,
};

size_t utf8_encode(unsigned point, char *bytes) {
    static const unsigned char leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(leads[size] | point);
    return size;
}

Span utf16_decode(Arena *arena, Span bytes) {
    if (bytes.size < UNIT || bytes.size % UNIT != 0)
        return (Span){0};
    bool big_endian = span_starts_with(bytes, "\xfe\xff") || bytes.data[0] == 0;
    if (!big_endian && !span_starts_with(bytes, "\xff\xfe") && bytes.data[1] != 0)
        return (Span){0};

    Buffer text = {0};
    for (size_t at = 0; at < bytes.size; at += UNIT) {
        unsigned point = (unsigned)span_integer(bytes, at, UNIT, big_endian);
        unsigned next = (unsigned)span_integer(bytes, at + UNIT, UNIT, big_endian);
        if ((point & SURROGATE_MASK) == HIGH_SURROGATE && (next & SURROGATE_MASK) == LOW_SURROGATE) {
            point = 0x10000 + ((point - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
            at += UNIT;
        } else if (point == 0 || (point & SURROGATE_MASK) == HIGH_SURROGATE ||
                   (point & SURROGATE_MASK) == LOW_SURROGATE) {
            return (Span){0};
        }
        char encoded[4];
        buffer_append(arena, &text, encoded, utf8_encode(point, encoded));
    }
    return span_of_text(buffer_text(&text));
}
