#include "base/string-set.h"

#include "base/span.h"
#include "base/text.h"

enum {
    FIRST_CAPACITY = 32,
};

typedef struct StringMapEntry {
    const char *key;
    void *value;
} StringMapEntry;

/* The one that holds the key, or else the free one for it. */
static StringMapEntry *entry_of(const StringMap *map, const char *key) {
    size_t mask = map->capacity - 1;
    size_t at = span_digest(span_of_text(key), 0) & mask;
    while (map->entries[at].key && !streq(map->entries[at].key, key))
        at = (at + 1) & mask;
    return &map->entries[at];
}

static void grow(Arena *arena, StringMap *map) {
    StringMap grown = {.capacity = MAX(2 * map->capacity, FIRST_CAPACITY), .n = map->n};
    grown.entries = arena_alloc(arena, grown.capacity, sizeof(StringMapEntry));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *entry_of(&grown, map->entries[i].key) = map->entries[i];
    *map = grown;
}

void *string_map_get(const StringMap *map, const char *key) {
    return map->n > 0 ? entry_of(map, key)->value : NULL;
}

void string_map_put(Arena *arena, StringMap *map, const char *key, void *value) {
    if (2 * map->n >= map->capacity)
        grow(arena, map);
    StringMapEntry *entry = entry_of(map, key);
    map->n += !entry->key;
    *entry = (StringMapEntry){key, value};
}

bool string_set_add(Arena *arena, StringSet *set, const char *text) {
    size_t n_before = set->map.n;
    string_map_put(arena, &set->map, text, set);
    return set->map.n > n_before;
}
