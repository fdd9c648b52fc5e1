#include "base/span.h"

#include <string.h>

Span span_of_text(const char *text) {
    return (Span){(const unsigned char *)text, strlen(text)};
}

bool span_holds(Span span, uint64_t offset, uint64_t length) {
    return span.data && offset <= span.size && length <= span.size - offset;
}

Span span_slice(Span span, uint64_t offset, uint64_t length) {
    return span_holds(span, offset, length) ? (Span){span.data + offset, length} : (Span){0};
}

Span span_from(Span span, uint64_t offset) {
    return offset <= span.size ? span_slice(span, offset, span.size - offset) : (Span){0};
}

uint64_t span_integer(Span span, uint64_t offset, size_t width, bool big_endian) {
    if (!span_holds(span, offset, width))
        return 0;

    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | span.data[offset + (big_endian ? i : width - 1 - i)];
    return value;
}

const char *span_string(Span span, uint64_t offset) {
    Span rest = span_from(span, offset);
    return rest.size > 0 && memchr(rest.data, '\0', rest.size) ? (const char *)rest.data : NULL;
}

bool span_starts_with(Span span, const char *prefix) {
    size_t length = strlen(prefix);
    return span_holds(span, 0, length) && memcmp(span.data, prefix, length) == 0;
}

bool span_has_utf16_mark(Span span) {
    return span_starts_with(span, "\xff\xfe") || span_starts_with(span, "\xfe\xff");
}

Span span_after(Span span, const char *text) {
    size_t length = strlen(text);
    const unsigned char *found = span.data ? memmem(span.data, span.size, text, length) : NULL;
    return found ? span_from(span, (size_t)(found - span.data) + length) : (Span){0};
}

uint64_t span_digest(Span span, uint64_t digest) {
    digest ^= UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < span.size; i++)
        digest = (digest ^ span.data[i]) * UINT64_C(0x100000001b3);
    return digest;
}
