/* Sets of strings, and maps from strings, in an arena: for where strings_add() would be quadratic. A zeroed
 * one is empty. Both borrow the texts. */
#pragma once

#include "base/arena.h"

typedef struct StringMap {
    struct StringMapEntry *entries;
    size_t capacity; /* a power of two */
    size_t n;
} StringMap;

/* NULL if the key is not there. */
void *string_map_get(const StringMap *map, const char *key);
/* The value must not be NULL. */
void string_map_put(Arena *arena, StringMap *map, const char *key, void *value);

typedef struct StringSet {
    StringMap map;
} StringSet;

/* Returns whether the text is new. */
bool string_set_add(Arena *arena, StringSet *set, const char *text);
