#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

/* Small allocations share a block, except under AddressSanitizer, which would miss an overrun there. */
#ifndef __has_feature
#define __has_feature(name) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SHARED_BYTES_MAX 0
#else
#define SHARED_BYTES_MAX 512
#endif

enum {
    SHARED_BLOCK_BYTES = 4000,
};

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

static unsigned char *add_block(Arena *arena, size_t bytes) {
    ArenaBlock *block = xcalloc(1, sizeof(ArenaBlock) + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    if (bytes == 0 || bytes > SHARED_BYTES_MAX)
        return add_block(arena, bytes);

    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->n_spare) {
        arena->spare = add_block(arena, SHARED_BLOCK_BYTES);
        arena->n_spare = SHARED_BLOCK_BYTES;
    }
    arena->n_spare -= bytes;
    return arena->spare + arena->n_spare;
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
    *arena = (Arena){0};
}
