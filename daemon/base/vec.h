/* Growable arrays in an arena. A zeroed one is empty. Growth leaves the old storage valid, so FOR_EACH visits
 * the items that were there when it began, whatever its body pushes. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

#define VEC(Type)                                                                                            \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t n;                                                                                            \
        size_t capacity;                                                                                     \
    }

typedef VEC(const char *) Strings;

/* Returns storage that holds the n items and has room for one more. */
static inline void *vec_reserve(Arena *arena, void *items, size_t n, size_t *capacity, size_t item_size) {
    if (items && n < *capacity)
        return items;

    *capacity = MAX(2 * n, 4);
    void *grown = arena_alloc(arena, *capacity, item_size);
    return items ? memcpy(grown, items, n * item_size) : grown;
}

#define VEC_PUSH(arena, vec, ...)                                                                            \
    do {                                                                                                     \
        typeof(*(vec).items) pushed_ = (__VA_ARGS__);                                                        \
        (vec).items = vec_reserve(arena, (vec).items, (vec).n, &(vec).capacity, sizeof(typeof(pushed_)));    \
        (vec).items[(vec).n++] = pushed_;                                                                    \
    } while (0)

#define VEC_INSERT(arena, vec, index, ...)                                                                   \
    do {                                                                                                     \
        size_t index_ = (index);                                                                             \
        VEC_PUSH(arena, vec, __VA_ARGS__);                                                                   \
        typeof(*(vec).items) inserted_ = (vec).items[(vec).n - 1];                                           \
        memmove((vec).items + index_ + 1, (vec).items + index_,                                              \
                ((vec).n - 1 - index_) * sizeof(typeof(inserted_)));                                         \
        (vec).items[index_] = inserted_;                                                                     \
    } while (0)

#define VEC_SORT(vec, compare)                                                                               \
    do {                                                                                                     \
        if ((vec).n > 1)                                                                                     \
            qsort((vec).items, (vec).n, sizeof(typeof(*(vec).items)), compare);                              \
    } while (0)

/* The same items, in a vector that can be pushed to without touching the original's spare room. */
#define VEC_CLONE(vec) ((typeof(vec)){(vec).items, (vec).n, (vec).n})

#define VEC_LAST(vec) ((vec).items[(vec).n - 1])

/* Visits a copy of each item. `vec` is evaluated more than once, so name a variable. */
#define FOR_EACH(item, vec)                                                                                  \
    for (typeof(*(vec).items) *item##_at = (vec).items,                                                      \
                              *item##_end = item##_at ? item##_at + (vec).n : NULL, item;                    \
         item##_at != item##_end && (item = *item##_at, true); item##_at++)
