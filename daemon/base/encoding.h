/* Bytes become text here, through iconv. Only a byte order mark says that they are not UTF-8. */
#pragma once

#include <iconv.h>

#include "base/arena.h"
#include "base/span.h"

/* U+FFFD, which stands for a unit of UTF-16 that could not be converted. */
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    DECODER_HELD_BYTES_MAX = 4096,
    UTF8_BYTES_MAX = 4,
};

typedef void TextSink(void *data, Span text);

/* Gives the sink a stream's text in UTF-8, without its mark, wherever the chunks were cut. Bytes that are not
 * marked as UTF-16 pass as they are, valid or not, since a log may quote any file name.
 * Set the first two fields, and leave the rest zero. */
typedef struct Decoder {
    TextSink *sink;
    void *data;

    bool has_begun;
    bool has_mark;
    bool has_unmarked_nul; /* so it is no text, or UTF-16 that does not say so */
    iconv_t utf16;
    char held[DECODER_HELD_BYTES_MAX];
    size_t n_held;
} Decoder;

void decoder_feed(Decoder *decoder, Span bytes);
/* Passes on what is left and releases the decoder. Call it once. */
void decoder_finish(Decoder *decoder);
/* All of the above, for bytes that are at hand. NULL if the text holds a NUL. */
const char *text_decode(Arena *arena, Span bytes);

/* Converts single characters. A zeroed one is ready, and opens nothing for ASCII. */
typedef struct Utf8 {
    iconv_t reader;
    iconv_t writer;
} Utf8;

typedef struct Character {
    size_t length; /* 0: not UTF-8 */
    uint32_t code;
} Character;

Character utf8_read(Utf8 *utf8, const char *text);
/* Returns the number of bytes: 0 for a code that is no character, such as a surrogate. */
size_t utf8_write(Utf8 *utf8, uint32_t code, char bytes[UTF8_BYTES_MAX]);
void utf8_done(Utf8 *utf8);
