#include "base/text.h"

#include <fnmatch.h>
#include <limits.h>

const char *starts_with(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && streq(text + length - suffix_length, suffix);
}

/* Most patterns are plain words or differ early, which is much cheaper to see than fnmatch() is to call. */
static bool matches(const char *text, const char *pattern) {
    size_t n = 0;
    for (; pattern[n] != '*' && pattern[n] != '?' && pattern[n] != '[' && pattern[n] != '\\'; n++)
        if (pattern[n] != text[n] || !text[n])
            return pattern[n] == text[n];
    return fnmatch(pattern + n, text + n, 0) == 0;
}

bool matches_any(const char *text, const char *const *patterns) {
    FOR_STRINGS (pattern, patterns)
        if (matches(text, pattern))
            return true;
    return false;
}

const char *text_trim(Arena *arena, const char *text, const char *unwanted) {
    text += strspn(text, unwanted);
    size_t length = strlen(text);
    while (length > 0 && strchr(unwanted, text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

unsigned leading_number(const char *text) {
    unsigned long number = is_digit(*text) ? strtoul(text, NULL, 10) : 0;
    return (unsigned)MIN(number, UINT_MAX);
}

/* Compares the runs of digits at *a and *b, of any length, and steps over them. */
static int number_compare(const char **a, const char **b) {
    const char *first = *a + strspn(*a, "0");
    const char *second = *b + strspn(*b, "0");
    size_t first_length = strspn(first, DIGITS);
    size_t second_length = strspn(second, DIGITS);

    *a = first + first_length;
    *b = second + second_length;
    if (first_length != second_length)
        return first_length < second_length ? -1 : 1;
    return strncmp(first, second, first_length);
}

int version_compare(const char *a, const char *b) {
    while (*a) {
        if (is_digit(*a) != is_digit(*b))
            return is_digit(*a) ? 1 : -1;
        int order = is_digit(*a) ? number_compare(&a, &b) : *a++ - *b++;
        if (order != 0)
            return order;
    }
    return -*b;
}

Strings text_split(Arena *arena, const char *text, const char *separators) {
    Strings fields = {0};
    for (;;) {
        size_t length = strcspn(text, separators);
        VEC_PUSH(arena, fields, arena_strndup(arena, text, length));
        if (!text[length])
            return fields;
        text += length + 1;
    }
}

Strings text_words(Arena *arena, const char *text, const char *separators) {
    Strings words = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        VEC_PUSH(arena, words, arena_strndup(arena, text, length));
        text += length;
    }
    return words;
}

const char *strings_join(Arena *arena, Strings strings, const char *separator) {
    Buffer joined = {0};
    for (size_t i = 0; i < strings.n; i++) {
        if (i > 0)
            buffer_add(arena, &joined, separator);
        buffer_add(arena, &joined, strings.items[i]);
    }
    return buffer_text(&joined);
}

const char *strings_summarize(Arena *arena, Strings strings, size_t shown_max) {
    if (strings.n < 2)
        return strings_join(arena, strings, "");

    Strings head = {.items = strings.items, .n = MIN(strings.n - 1, shown_max)};
    const char *tail =
        strings.n - head.n == 1 ? VEC_LAST(strings) : arena_printf(arena, "%zu more", strings.n - head.n);
    return arena_printf(arena, "%s and %s", strings_join(arena, head, ", "), tail);
}

Strings strings_of_one(Arena *arena, const char *text) {
    Strings one = {0};
    VEC_PUSH(arena, one, text);
    return one;
}

bool strings_equal(Strings a, Strings b) {
    for (size_t i = 0; a.n == b.n && i < a.n; i++)
        if (!streq(a.items[i], b.items[i]))
            return false;
    return a.n == b.n;
}

bool strings_contain(Strings strings, const char *text) {
    FOR_EACH (string, strings)
        if (streq(string, text))
            return true;
    return false;
}

bool strings_add(Arena *arena, Strings *strings, const char *text) {
    if (strings_contain(*strings, text))
        return false;
    VEC_PUSH(arena, *strings, text);
    return true;
}

int string_compare(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort_unique(Strings *strings) {
    VEC_SORT(*strings, string_compare);
    size_t kept = 0;
    for (size_t i = 0; i < strings->n; i++)
        if (kept == 0 || !streq(strings->items[kept - 1], strings->items[i]))
            strings->items[kept++] = strings->items[i];
    strings->n = kept;
}

void buffer_append(Arena *arena, Buffer *buffer, const char *text, size_t length) {
    if (!buffer->items || buffer->n + length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->n + length) + 32;
        char *grown = arena_alloc(arena, buffer->capacity, 1);
        buffer->items = buffer->items ? memcpy(grown, buffer->items, buffer->n) : grown;
    }
    if (length > 0)
        memcpy(buffer->items + buffer->n, text, length);
    buffer->n += length;
    buffer->items[buffer->n] = '\0';
}

void buffer_add(Arena *arena, Buffer *buffer, const char *text) {
    buffer_append(arena, buffer, text, strlen(text));
}

const char *buffer_text(const Buffer *buffer) {
    return buffer->items ? buffer->items : "";
}

const char *text_replace(Arena *arena, const char *text, const char *old, const char *replacement) {
    Buffer replaced = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        buffer_append(arena, &replaced, text, (size_t)(at - text));
        buffer_add(arena, &replaced, replacement);
    }
    buffer_add(arena, &replaced, text);
    return buffer_text(&replaced);
}
