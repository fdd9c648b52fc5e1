#include "base/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/text.h"

enum {
    UTF16_UNIT_BYTES = 2,
    CODE_POINT_MAX = 0x10ffff,
};

static bool is_open(iconv_t converter) {
    return (intptr_t)converter != -1;
}

/* glibc has UTF-8, UCS-2 and WCHAR_T built in, so for these only a lack of memory makes it fail. */
static iconv_t open_built_in(const char *to, const char *from) {
    iconv_t converter = iconv_open(to, from);
    if (!is_open(converter))
        abort();
    return converter;
}

/* UTF-16 is a gconv module, which a bare container lacks. UCS-2 is the same without surrogate pairs. */
static iconv_t open_utf16(bool big_endian) {
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    return is_open(converter) ? converter : open_built_in("UTF-8", big_endian ? "UCS-2BE" : "UCS-2LE");
}

static Span held_bytes(const Decoder *decoder) {
    return (Span){(const unsigned char *)decoder->held, decoder->n_held};
}

static void drop_held(Decoder *decoder, size_t n) {
    decoder->n_held -= n;
    memmove(decoder->held, decoder->held + n, decoder->n_held);
}

static void read_mark(Decoder *decoder) {
    Span start = held_bytes(decoder);
    size_t length = span_starts_with(start, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    if (span_has_utf16_mark(start)) {
        decoder->utf16 = open_utf16(start.data[0] == 0xfe);
        length = UTF16_UNIT_BYTES;
    }
    drop_held(decoder, length);
    decoder->has_mark = length > 0;
    decoder->has_begun = true;
}

/* Keeps back the start of a character whose end is still to come. */
static void convert_held(Decoder *decoder) {
    char *in = decoder->held;
    size_t in_left = decoder->n_held;
    for (int error = E2BIG; error == E2BIG || error == EILSEQ;) {
        char text[DECODER_HELD_BYTES_MAX];
        char *out = text;
        size_t out_left = sizeof(text);
        error = iconv(decoder->utf16, &in, &in_left, &out, &out_left) == (size_t)-1 ? errno : 0;
        decoder->sink(decoder->data, (Span){(const unsigned char *)text, sizeof(text) - out_left});
        if (error == EILSEQ) {
            decoder->sink(decoder->data, span_of_text(REPLACEMENT_CHARACTER));
            in += UTF16_UNIT_BYTES;
            in_left -= UTF16_UNIT_BYTES;
        }
    }
    drop_held(decoder, decoder->n_held - in_left);
}

static void pass_held(Decoder *decoder) {
    if (!decoder->has_begun)
        read_mark(decoder);
    if (decoder->utf16) {
        convert_held(decoder);
        return;
    }
    decoder->has_unmarked_nul |= !decoder->has_mark && memchr(decoder->held, '\0', decoder->n_held);
    decoder->sink(decoder->data, held_bytes(decoder));
    decoder->n_held = 0;
}

void decoder_feed(Decoder *decoder, Span bytes) {
    while (bytes.size > 0) {
        size_t n = MIN(bytes.size, sizeof(decoder->held) - decoder->n_held);
        memcpy(decoder->held + decoder->n_held, bytes.data, n);
        decoder->n_held += n;
        bytes = span_from(bytes, n);
        if (decoder->n_held == sizeof(decoder->held))
            pass_held(decoder);
    }
}

void decoder_finish(Decoder *decoder) {
    pass_held(decoder);
    if (decoder->n_held > 0)
        decoder->sink(decoder->data, span_of_text(REPLACEMENT_CHARACTER));
    if (decoder->utf16)
        iconv_close(decoder->utf16);
}

typedef struct Collector {
    Arena *arena;
    Buffer text;
} Collector;

static void collect(void *data, Span text) {
    Collector *collector = data;
    buffer_append(collector->arena, &collector->text, (const char *)text.data, text.size);
}

const char *text_decode(Arena *arena, Span bytes) {
    Collector collector = {arena};
    Decoder decoder = {collect, &collector};
    decoder_feed(&decoder, bytes);
    decoder_finish(&decoder);
    const char *text = buffer_text(&collector.text);
    return strlen(text) == collector.text.n ? text : NULL;
}

Character utf8_read(Utf8 *utf8, const char *text) {
    if (!(*text & 0x80))
        return (Character){1, (unsigned char)*text};
    if (!utf8->reader)
        utf8->reader = open_built_in("WCHAR_T", "UTF-8");

    wchar_t code = 0;
    char *in = (char *)text;
    char *out = (char *)&code;
    size_t in_left = strnlen(text, UTF8_BYTES_MAX);
    size_t out_left = sizeof(code);
    /* There is room for one character, so it stops after the first. */
    iconv(utf8->reader, &in, &in_left, &out, &out_left);
    return out_left == 0 && code <= CODE_POINT_MAX ? (Character){(size_t)(in - text), (uint32_t)code}
                                                   : (Character){0};
}

size_t utf8_write(Utf8 *utf8, uint32_t code, char bytes[UTF8_BYTES_MAX]) {
    if (code < 0x80) {
        bytes[0] = (char)code;
        return 1;
    }
    if (!utf8->writer)
        utf8->writer = open_built_in("UTF-8", "WCHAR_T");

    wchar_t wide = (wchar_t)code;
    char *in = (char *)&wide;
    size_t in_left = sizeof(wide);
    size_t out_left = UTF8_BYTES_MAX;
    iconv(utf8->writer, &in, &in_left, &bytes, &out_left);
    return UTF8_BYTES_MAX - out_left;
}

void utf8_done(Utf8 *utf8) {
    if (utf8->reader)
        iconv_close(utf8->reader);
    if (utf8->writer)
        iconv_close(utf8->writer);
    *utf8 = (Utf8){0};
}
