#include "crossos/binary-reader.h"

enum {
    HEAD_BYTES = 64,
};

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

bool slice_exports(const Slice *slice, const char *procedure) {
    return slice->exports.n > 0 &&
           bsearch(&procedure, slice->exports.items, slice->exports.n, sizeof(procedure), string_compare);
}
