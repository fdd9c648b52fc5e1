/* A file that is read in pieces, from wherever its bytes are. */
#pragma once

#include "base/span.h"

typedef struct Reader Reader;

struct Reader {
    uint64_t size;
    /* The errno of the first read that failed. Whatever was made of the bytes is then void. */
    int error;
    /* As pread(2), but returns a negative errno. NULL if the file is `bytes`. */
    ssize_t (*read)(Reader *reader, void *buffer, size_t size, uint64_t offset);
    Span bytes;
};

Reader reader_of_bytes(Span bytes);
/* The part of the buffer that was filled: less than `size` at the end of the file, nothing after an error. */
Span reader_read(Reader *reader, uint64_t offset, void *buffer, size_t size);
