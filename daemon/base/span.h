/* The one door to untrusted bytes. A read out of range gives zero, NULL or an empty span, never an overrun.
 */
#pragma once

#include "base/macros.h"

#define UTF8_MARK "\xef\xbb\xbf"

typedef struct Span {
    const unsigned char *data;
    size_t size;
} Span;

Span span_of_text(const char *text);
bool span_holds(Span span, uint64_t offset, uint64_t length);
Span span_slice(Span span, uint64_t offset, uint64_t length);
Span span_from(Span span, uint64_t offset);
/* An unsigned integer of one to eight bytes. */
uint64_t span_integer(Span span, uint64_t offset, size_t width, bool big_endian);
/* NULL unless the string ends within the span. */
const char *span_string(Span span, uint64_t offset);
bool span_starts_with(Span span, const char *prefix);
bool span_has_utf16_mark(Span span);
/* FNV-1a, continuing from an earlier digest or from 0. For noticing a change, not for resisting an attacker.
 */
uint64_t span_digest(Span span, uint64_t digest);
/* What follows the first occurrence of the text; its data is NULL if there is none. */
Span span_after(Span span, const char *text);
