/* A paste as plain lines, whatever carried it: log prefixes, colours, CRLF, syslog's or JSON's escapes, box
 * drawing.
 *
 * What comes out has no NUL, no empty line and no log prefix. Words are one blank apart, and every kind of
 * quotation mark is an apostrophe. */
#pragma once

#include "base/encoding.h"

enum {
    PLAIN_PIECE_MAX = 2048,
    PLAIN_BLOCK_BYTES = 16384,
};

/* Takes a line with its newline, or a piece of one that is longer than PLAIN_PIECE_MAX. */
typedef void PlainSink(void *data, const char *text, size_t length);

/* Set the first two fields, and leave the rest zero. */
typedef struct PlainText {
    PlainSink *sink;
    void *data;

    Utf8 utf8;
    char block[PLAIN_BLOCK_BYTES + 1]; /* UTF-8, with its escapes still in it */
    size_t n_block;
    char line[PLAIN_PIECE_MAX + 1];
    size_t length;
    bool continued;       /* the start of this line has gone to the sink */
    bool blank_due;       /* before the next word */
    bool in_windows_path; /* where \n is no newline */
} PlainText;

/* Takes UTF-8, cut anywhere. */
void plain_text_feed(PlainText *text, Span bytes);
/* Passes on what is left, and releases it. */
void plain_text_finish(PlainText *text);
