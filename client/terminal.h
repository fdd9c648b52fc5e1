/* Writing for people: colour only on a terminal, and prose wrapped to its width. */
#pragma once

#include <stdio.h>

#include "base/json.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_CAUTION,
    STYLE_BAD,
} Style;

typedef struct Terminal {
    Arena *arena;
    size_t width;
    bool colour;
    bool unicode;
    bool is_for_root; /* who needs no sudo */
} Terminal;

Terminal terminal_detect(Arena *arena);

/* A string of a reply, made safe to print. "" if it is missing. */
const char *shown(const Terminal *terminal, json_object *value);
const char *shown_member(const Terminal *terminal, json_object *object, const char *key);
const char *styled(const Terminal *terminal, Style style, const char *text);
const char *glyph(const Terminal *terminal, const char *unicode, const char *ascii);
/* In columns, not counting colours. */
size_t text_width(const char *text);

/* Breaks at blanks only, so a path stays whole. Later lines are indented by `hanging`. */
void print_wrapped(const Terminal *terminal, int indent, int hanging, const char *format, ...) _printf_(4, 5);
