/* Composing a binary file field by field, and handing it to a parser as a descriptor. */
#pragma once

#include "support.h"

typedef struct Composed {
    unsigned char data[4096];
    size_t size;
    bool big_endian;
} Composed;

static inline void put_at(Composed *file, size_t offset, size_t width, uint64_t value) {
    require(width <= 8 && offset + width <= sizeof(file->data));
    for (size_t i = 0; i < width; i++)
        file->data[offset + (file->big_endian ? width - 1 - i : i)] = (unsigned char)(value >> 8 * i);
    file->size = MAX(file->size, offset + width);
}

static inline void put_text_at(Composed *file, size_t offset, const char *text) {
    for (size_t i = 0; i <= strlen(text); i++)
        put_at(file, offset + i, 1, (unsigned char)text[i]);
}

static inline Span composed_bytes(const Composed *file) {
    return cut_bytes((Span){file->data, file->size}, file->size);
}
