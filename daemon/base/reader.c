#include "base/reader.h"

#include <string.h>

Reader reader_of_bytes(Span bytes) {
    return (Reader){.size = bytes.size, .bytes = bytes};
}

Span reader_read(Reader *reader, uint64_t offset, void *buffer, size_t size) {
    size = offset < reader->size && !reader->error ? MIN(size, reader->size - offset) : 0;
    if (size > 0 && !reader->read)
        return (Span){memcpy(buffer, reader->bytes.data + offset, size), size};

    size_t filled = 0;
    while (filled < size) {
        ssize_t got = reader->read(reader, (char *)buffer + filled, size - filled, offset + filled);
        if (got < 0) {
            reader->error = (int)-got;
            return (Span){buffer, 0};
        }
        if (got == 0)
            break;
        filled += (size_t)got;
    }
    return (Span){buffer, filled};
}
