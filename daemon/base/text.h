/* Byte strings, and lists of them. Nothing here depends on the locale. */
#pragma once

#include <string.h>

#include "base/vec.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n\v\f"

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* As streq, but either side may be NULL. */
static inline bool streq_ptr(const char *a, const char *b) {
    return a && b ? streq(a, b) : a == b;
}

static inline bool is_empty(const char *text) {
    return !text || !*text;
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* What follows the prefix, or NULL. */
const char *starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
/* Whether one of the NULL-terminated shell patterns matches. */
bool matches_any(const char *text, const char *const *patterns);
const char *text_trim(Arena *arena, const char *text, const char *unwanted);
const char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement);
/* The number that the text starts with, or 0. */
unsigned leading_number(const char *text);

/* The order of ld.so.cache: runs of digits compare as numbers, and a digit outranks any other character. */
int version_compare(const char *a, const char *b);

/* Keeps empty fields, so "" is one field. */
Strings text_split(Arena *arena, const char *text, const char *separators);
/* Drops empty fields. */
Strings text_words(Arena *arena, const char *text, const char *separators);

const char *strings_join(Arena *arena, Strings strings, const char *separator);
/* "a, b, c and 4 more" */
const char *strings_summarize(Arena *arena, Strings strings, size_t shown_max);
/* A list of this one text. */
Strings strings_of_one(Arena *arena, const char *text);
bool strings_equal(Strings a, Strings b);
bool strings_contain(Strings strings, const char *text);
/* Appends the text unless it is there already, and says whether it did. */
bool strings_add(Arena *arena, Strings *strings, const char *text);
/* For qsort() and bsearch(). */
int string_compare(const void *a, const void *b);
void strings_sort_unique(Strings *strings);

/* A string under construction. A zeroed one is empty. */
typedef VEC(char) Buffer;

void buffer_append(Arena *arena, Buffer *buffer, const char *text, size_t length);
void buffer_add(Arena *arena, Buffer *buffer, const char *text);
const char *buffer_text(const Buffer *buffer);
