/* PE: the headers, and the tables of imports, delayed imports and exports. Tables name each other by their
 * address in the loaded image, which the sections translate into an offset in the file. */
#include "crossos/binary-reader.h"

enum {
    FILE_HEADER_BYTES = 24,
    SECTION_BYTES = 40,
    SECTIONS_MAX = 1024,
    EXPORT_HEADER_BYTES = 40,
    PROCEDURES_MAX = 1 << 16, /* an ordinal has 16 bits */

    MAGIC_32 = 0x10b,
    MAGIC_64 = 0x20b,
    FLAG_DLL = 0x2000,

    DIRECTORY_EXPORTS = 0,
    DIRECTORY_IMPORTS = 1,
    DIRECTORY_DELAYED_IMPORTS = 13,
    DIRECTORY_DOTNET = 14,
    DOTNET_IL_ONLY = 1,
    DOTNET_32_BIT = 2,
};

static const struct {
    uint16_t machine;
    const char *name;
} processors[] = {{0x014c, "i386"}, {0x8664, "x86_64"}, {0x01c4, "arm"}, {0xaa64, "arm64"}, {0x0200, "ia64"}};

typedef struct PeReader {
    BinaryReader *file;
    Slice *slice;
    size_t pointer_bytes;
    Span directories;
    Span sections;
} PeReader;

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

static uint32_t u16(Span bytes, uint64_t offset) {
    return (uint32_t)span_integer(bytes, offset, 2, false);
}

static uint32_t u32(Span bytes, uint64_t offset) {
    return (uint32_t)span_integer(bytes, offset, 4, false);
}

static const char *processor_name(Arena *arena, uint32_t machine) {
    FOR_ROWS (row, processors)
        if (row->machine == machine)
            return row->name;
    return arena_printf(arena, "processor %#x", machine);
}

static uint64_t directory_address(const PeReader *reader, uint64_t index) {
    return u32(reader->directories, 8 * index);
}

/* What the file holds from this address to the end of its section. */
static Extent extent_at(const PeReader *reader, uint64_t address) {
    for (size_t at = 0; at < reader->sections.size; at += SECTION_BYTES) {
        uint64_t into = address - u32(reader->sections, at + 12);
        uint64_t size = u32(reader->sections, at + 16);
        if (into < size)
            return (Extent){u32(reader->sections, at + 20) + into, size - into};
    }
    return (Extent){0};
}

static Span bytes_at(PeReader *reader, uint64_t address, uint64_t size) {
    Extent extent = extent_at(reader, address);
    if (size <= extent.size)
        return binary_bytes(reader->file, extent.offset, size);
    binary_reject(reader->file, BINARY_DAMAGED);
    return (Span){0};
}

/* NULL after rejecting the file. */
static const char *name_at(PeReader *reader, uint64_t address) {
    unsigned char buffer[BINARY_NAME_BYTES_MAX];
    Extent extent = extent_at(reader, address);
    Span bytes = reader_read(reader->file->source, extent.offset, buffer, MIN(extent.size, sizeof(buffer)));
    const char *name = span_string(bytes, 0);
    if (!name) {
        binary_reject(reader->file, bytes.size == sizeof(buffer) ? BINARY_OVERSIZED : BINARY_DAMAGED);
        return NULL;
    }
    return binary_charge(reader->file, strlen(name) + 1) ? arena_strdup(reader->file->arena, name) : NULL;
}

/* Each entry is an ordinal, marked by its top bit, or the address of a two-byte hint and a name. */
static bool read_procedures(PeReader *reader, Import *import, uint64_t address) {
    size_t width = reader->pointer_bytes;
    for (size_t i = 0; i <= PROCEDURES_MAX; i++) {
        Span bytes = bytes_at(reader, address + i * width, width);
        uint64_t entry = span_integer(bytes, 0, width, false);
        /* Each entry takes an allocation and two reads, so it costs more than its bytes. */
        if (entry == 0 || !binary_charge(reader->file, 128))
            return reader->file->binary->defect == BINARY_SOUND;
        if (span_integer(bytes, width - 1, 1, false) & 0x80)
            continue;
        const char *name = name_at(reader, entry + 2);
        if (!name)
            return false;
        VEC_PUSH(reader->file->arena, import->procedures, name);
    }
    return binary_reject(reader->file, BINARY_OVERSIZED);
}

/* Returns whether the table goes on. */
static bool read_import(PeReader *reader, uint64_t address, ImportKind kind) {
    bool delayed = kind == IMPORT_DELAYED;
    Span descriptor = bytes_at(reader, address, 20);
    uint32_t name = u32(descriptor, delayed ? 4 : 12);
    /* Without its first flag, a delayed import has the form of Visual C++ 6, which the loader never reads. */
    if (name == 0 || (delayed && !(u32(descriptor, 0) & 1)))
        return false;
    if (reader->slice->imports.n == BINARY_IMPORTS_MAX)
        return binary_reject(reader->file, BINARY_OVERSIZED);

    Import import = {.name = name_at(reader, name), .kind = kind};
    /* Some linkers write only the table that the loader overwrites. */
    uint32_t procedures = u32(descriptor, 0) ? u32(descriptor, 0) : u32(descriptor, 16);
    if (!import.name || (!delayed && !read_procedures(reader, &import, procedures)))
        return false;
    VEC_PUSH(reader->file->arena, reader->slice->imports, import);
    return true;
}

static void read_imports(PeReader *reader, unsigned directory, size_t descriptor_bytes, ImportKind kind) {
    uint64_t address = directory_address(reader, directory);
    while (address != 0 && read_import(reader, address, kind))
        address += descriptor_bytes;
}

/* Linkers put the names inside the directory. Where one has not, the exports stay unknown. */
static bool read_exports(PeReader *reader) {
    uint64_t address = directory_address(reader, DIRECTORY_EXPORTS);
    uint64_t size = MIN(u32(reader->directories, 4), extent_at(reader, address).size);
    if (address == 0 || size < EXPORT_HEADER_BYTES)
        return address == 0;

    Span table = bytes_at(reader, address, size);
    uint64_t count = u32(table, 24);
    Span pointers = span_slice(table, u32(table, 32) - address, 4 * MIN(count, PROCEDURES_MAX));
    for (size_t at = 0; at < pointers.size; at += 4) {
        const char *name = binary_name(table, u32(pointers, at) - address);
        if (name)
            VEC_PUSH(reader->file->arena, reader->slice->exports, name);
    }
    slice_sort_exports(reader->slice);
    return reader->slice->exports.n == count;
}

/* "Any CPU" assemblies call themselves i386, and run in a process of any processor. */
static bool runs_anywhere(PeReader *reader) {
    uint64_t address = directory_address(reader, DIRECTORY_DOTNET);
    return address != 0 && streq(reader->slice->processor, "i386") &&
           (u32(bytes_at(reader, address, 20), 16) & (DOTNET_IL_ONLY | DOTNET_32_BIT)) == DOTNET_IL_ONLY;
}

static bool read_optional_header(PeReader *reader, Span header) {
    uint32_t magic = u16(header, 0);
    uint64_t start = magic == MAGIC_64 ? 112 : 96;
    if ((magic != MAGIC_32 && magic != MAGIC_64) || header.size < start)
        return binary_reject(reader->file, BINARY_DAMAGED);
    reader->pointer_bytes = magic == MAGIC_64 ? 8 : 4;
    reader->directories =
        span_slice(header, start, MIN(8 * (uint64_t)u32(header, start - 4), header.size - start));
    return true;
}

static bool read_sections(PeReader *reader, uint64_t offset, uint64_t count) {
    if (count > SECTIONS_MAX)
        return binary_reject(reader->file, BINARY_OVERSIZED);
    reader->sections = binary_bytes(reader->file, offset, count * SECTION_BYTES);
    for (size_t at = 0; at < reader->sections.size; at += SECTION_BYTES) {
        uint32_t start = u32(reader->sections, at + 20);
        if (start != 0 && !binary_holds(reader->file, start, u32(reader->sections, at + 16)))
            return binary_reject(reader->file, BINARY_CUT_SHORT);
    }
    return reader->sections.data;
}

static void read_image(PeReader reader, Span header, uint64_t end) {
    Span optional = binary_bytes(reader.file, end, u16(header, 20));
    if (!read_optional_header(&reader, optional) ||
        !read_sections(&reader, end + optional.size, u16(header, 6)))
        return;
    if (runs_anywhere(&reader))
        reader.slice->processor = NULL;
    read_imports(&reader, DIRECTORY_IMPORTS, 20, IMPORT_NEEDED);
    read_imports(&reader, DIRECTORY_DELAYED_IMPORTS, 32, IMPORT_DELAYED);
    reader.slice->exports_known = read_exports(&reader);
}

void read_pe(BinaryReader *reader, Span head) {
    if (!span_starts_with(head, "MZ") || !span_holds(head, 0x3c, 4))
        return;
    uint64_t offset = u32(head, 0x3c);
    if (!binary_holds(reader, offset, FILE_HEADER_BYTES))
        return;
    Span header = binary_bytes(reader, offset, FILE_HEADER_BYTES);
    if (!span_starts_with(header, "PE") || u16(header, 2) != 0)
        return;

    reader->binary->platform = PLATFORM_WINDOWS;
    VEC_PUSH(reader->arena, reader->binary->slices,
             (Slice){.processor = processor_name(reader->arena, u16(header, 4)),
                     .kind = u16(header, 22) & FLAG_DLL ? SLICE_LIBRARY : SLICE_PROGRAM});
    read_image((PeReader){.file = reader, .slice = reader->binary->slices.items}, header,
               offset + FILE_HEADER_BYTES);
}
