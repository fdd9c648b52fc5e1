/* A set of strings in an arena, for where strings_add() would be quadratic. A zeroed one is empty. */
#pragma once

#include "base/arena.h"

typedef struct StringSet {
    const char **slots;
    size_t capacity; /* a power of two */
    size_t n;
} StringSet;

/* Borrows the text. Returns whether it is new. */
bool string_set_add(Arena *arena, StringSet *set, const char *text);
