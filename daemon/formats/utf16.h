/* Text as Windows's editors and PowerShell may save it. */
#pragma once

#include "base/span.h"
#include "base/text.h"

/* The same text in UTF-8, or no data unless the bytes are well-formed UTF-16 without a NUL. Without a byte
 * order mark, the first character must be ASCII. */
Span utf16_decode(Arena *arena, Span bytes);
/* Writes up to four bytes, and returns their number. */
size_t utf8_encode(unsigned point, char *bytes);
