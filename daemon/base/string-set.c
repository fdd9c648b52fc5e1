#include "base/string-set.h"

#include "base/span.h"
#include "base/text.h"

enum {
    FIRST_CAPACITY = 64,
};

/* The one that holds the text, or else the free one for it. */
static const char **slot_of(const StringSet *set, const char *text) {
    size_t mask = set->capacity - 1;
    size_t at = span_digest(span_of_text(text), 0) & mask;
    while (set->slots[at] && !streq(set->slots[at], text))
        at = (at + 1) & mask;
    return &set->slots[at];
}

static void grow(Arena *arena, StringSet *set) {
    StringSet grown = {.capacity = MAX(2 * set->capacity, FIRST_CAPACITY), .n = set->n};
    grown.slots = arena_alloc(arena, grown.capacity, sizeof(const char *));
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i])
            *slot_of(&grown, set->slots[i]) = set->slots[i];
    *set = grown;
}

bool string_set_add(Arena *arena, StringSet *set, const char *text) {
    if (2 * set->n >= set->capacity)
        grow(arena, set);
    const char **slot = slot_of(set, text);
    if (*slot)
        return false;
    *slot = text;
    set->n++;
    return true;
}
