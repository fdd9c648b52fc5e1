#include "crossos/binary-reader.h"

enum {
    KEPT_BYTES_MAX = 32 << 20,
};

bool binary_reject(BinaryReader *reader, BinaryDefect defect) {
    if (reader->binary->defect == BINARY_SOUND)
        reader->binary->defect = defect;
    return false;
}

bool binary_holds(const BinaryReader *reader, uint64_t offset, uint64_t size) {
    return offset <= reader->binary->size && size <= reader->binary->size - offset;
}

bool binary_charge(BinaryReader *reader, uint64_t size) {
    if (size > KEPT_BYTES_MAX - reader->binary->bytes_kept)
        return binary_reject(reader, BINARY_OVERSIZED);
    reader->binary->bytes_kept += size;
    return true;
}

Span binary_bytes(BinaryReader *reader, uint64_t offset, uint64_t size) {
    if (binary_holds(reader, offset, size) && binary_charge(reader, size)) {
        unsigned char *data = arena_alloc(reader->arena, size, 1);
        if (reader_read(reader->source, offset, data, size).size == size)
            return (Span){data, size};
    }
    binary_reject(reader, BINARY_CUT_SHORT);
    return (Span){0};
}

const char *binary_name(Span span, uint64_t offset) {
    Span rest = span_from(span, offset);
    return span_string(span_slice(rest, 0, MIN(rest.size, BINARY_NAME_BYTES_MAX)), 0);
}

void slice_sort_exports(Slice *slice) {
    VEC_SORT(slice->exports, string_compare);
}
