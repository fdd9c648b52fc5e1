#include "crossos/binary-reader.h"

enum {
    HEAD_BYTES = 64,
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

const Binary *binary_parse(Arena *arena, Reader *file) {
    Binary *binary = ARENA_NEW(arena, Binary, .size = file->size);
    BinaryReader reader = {arena, file, binary};
    Span head = binary_bytes(&reader, 0, MIN(binary->size, HEAD_BYTES));
    read_mach_o(&reader, head);
    read_pe(&reader, head);
    return binary;
}

const char *platform_name(Platform platform) {
    return platform == PLATFORM_MACOS ? "macOS" : "Windows";
}

const char *binary_processors(Arena *arena, const Binary *binary) {
    Strings names = {0};
    FOR_EACH (slice, binary->slices)
        strings_add(arena, &names, slice.processor ? slice.processor : ".NET");
    return strings_join(arena, names, " and ");
}

const char *binary_title(Arena *arena, const Binary *binary) {
    static const char *const nouns[] = {
        [SLICE_OTHER] = "file", [SLICE_LIBRARY] = "library", [SLICE_PROGRAM] = "program"};
    const char *platform = platform_name(binary->platform);
    if (binary->slices.n == 0)
        return arena_printf(arena, "a %s file", platform);
    return arena_printf(arena, "a %s %s for %s", platform, nouns[binary->slices.items[0].kind],
                        binary_processors(arena, binary));
}

void slice_sort_exports(Slice *slice) {
    VEC_SORT(slice->exports, string_compare);
}

bool slice_exports(const Slice *slice, const char *procedure) {
    return slice->exports.n > 0 &&
           bsearch(&procedure, slice->exports.items, slice->exports.n, sizeof(procedure), string_compare);
}
