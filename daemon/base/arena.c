#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

/* One heap block for each allocation keeps overruns visible to AddressSanitizer. */
struct ArenaBlock {
    ArenaBlock *next;
    alignas(max_align_t) unsigned char data[];
};

static _Noreturn void out_of_memory(void) {
    log_error("out of memory");
    abort();
}

void *xcalloc(size_t count, size_t size) {
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    if (!memory)
        out_of_memory();
    return memory;
}

char *xstrdup(const char *text) {
    return text ? memcpy(xcalloc(strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

void xstrreplace(char **slot, const char *text) {
    char *copy = xstrdup(text);
    free(*slot);
    *slot = copy;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();

    ArenaBlock *block = xcalloc(1, sizeof(ArenaBlock) + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size, 1);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return length > 0 ? memcpy(copy, text, length) : copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    if (length < 0)
        out_of_memory();

    char *copy = arena_strndup(arena, formatted, (size_t)length);
    free(formatted);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_done(Arena *arena) {
    while (arena->blocks) {
        ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}
