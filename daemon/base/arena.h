/* Memory that dies together. Everything that one question allocates lives in one arena, so nothing has a
 * free of its own. Allocation never fails: sizes are capped by the callers, and we abort when memory is out.
 */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
    ArenaBlock *blocks;
    unsigned char *spare; /* what is left of the block that small allocations share */
    size_t n_spare;
} Arena;

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));

/* NULL stays NULL. */
char *xstrdup(const char *text);
/* Frees *slot, and puts a copy of the text there. */
void xstrreplace(char **slot, const char *text);

/* Zeroed, and aligned for any type. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(Arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_strndup(Arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_printf(Arena *arena, const char *format, ...) _printf_(2, 3) __attribute__((returns_nonnull));
char *arena_vprintf(Arena *arena, const char *format, va_list arguments) _printf_(2, 0);
void arena_done(Arena *arena);

/* ARENA_NEW(arena, Point, .x = 1) is a new Point with that initialiser. */
#define ARENA_NEW(arena, Type, ...) ((Type *)arena_copy(arena, &(Type){__VA_ARGS__}, sizeof(Type)))
