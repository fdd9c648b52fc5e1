/* Mach-O: the list of a fat file's slices, and each slice's header and load commands. */
#include "crossos/binary-reader.h"

#define FAT_MAGIC UINT32_C(0xcafebabe)
#define FAT_MAGIC_64 UINT32_C(0xcafebabf)
#define THIN_MAGIC UINT32_C(0xfeedface)
#define THIN_MAGIC_64 UINT32_C(0xfeedfacf)

enum {
    TYPE_PROGRAM = 2,
    TYPE_DYLIB = 6,
    TYPE_BUNDLE = 8,

    /* Without the top bit, which only says that dyld must understand the command. */
    COMMAND_MASK = 0x7fffffff,
    LC_SEGMENT = 0x01,
    LC_LOAD_DYLIB = 0x0c,
    LC_ID_DYLIB = 0x0d,
    LC_LOAD_WEAK_DYLIB = 0x18,
    LC_SEGMENT_64 = 0x19,
    LC_RPATH = 0x1c,
    LC_CODE_SIGNATURE = 0x1d,
    LC_REEXPORT_DYLIB = 0x1f,
    LC_LAZY_LOAD_DYLIB = 0x20,
    LC_LOAD_UPWARD_DYLIB = 0x23,
    LC_VERSION_MIN_MACOSX = 0x24,
    LC_BUILD_VERSION = 0x32,
};

static const struct {
    uint32_t type;
    const char *name;
} processors[] = {
    {0x00000007, "i386"},  {0x01000007, "x86_64"}, {0x0000000c, "arm"},
    {0x0100000c, "arm64"}, {0x00000012, "ppc"},    {0x01000012, "ppc64"},
};

typedef struct SliceReader {
    BinaryReader *file;
    Slice *slice;
    uint64_t start;
    uint64_t size;
    bool big_endian;
} SliceReader;

static uint32_t word(const SliceReader *reader, Span bytes, uint64_t offset) {
    return (uint32_t)span_integer(bytes, offset, 4, reader->big_endian);
}

static bool is_thin(Span head, bool big_endian) {
    uint64_t magic = span_integer(head, 0, 4, big_endian);
    return magic == THIN_MAGIC || magic == THIN_MAGIC_64;
}

static const char *processor_name(Arena *arena, uint32_t type) {
    FOR_ROWS (row, processors)
        if (row->type == type)
            return row->name;
    return arena_printf(arena, "processor %#x", type);
}

static bool slice_holds(SliceReader *reader, uint64_t offset, uint64_t size) {
    return (offset <= reader->size && size <= reader->size - offset) ||
           binary_reject(reader->file, BINARY_CUT_SHORT);
}

static const char *read_name(SliceReader *reader, Span command) {
    uint32_t offset = word(reader, command, 8);
    const char *name = offset >= 12 ? binary_name(command, offset) : NULL;
    if (!name)
        binary_reject(reader->file, BINARY_DAMAGED);
    return name;
}

static bool read_import(SliceReader *reader, Span command, ImportKind kind) {
    const char *name = read_name(reader, command);
    if (name)
        VEC_PUSH(reader->file->arena, reader->slice->imports, (Import){.name = name, .kind = kind});
    return name &&
           (reader->slice->imports.n <= BINARY_IMPORTS_MAX || binary_reject(reader->file, BINARY_OVERSIZED));
}

static bool read_run_path(SliceReader *reader, Span command) {
    const char *path = read_name(reader, command);
    if (path)
        VEC_PUSH(reader->file->arena, reader->slice->run_paths, path);
    return path && (reader->slice->run_paths.n <= BINARY_RUN_PATHS_MAX ||
                    binary_reject(reader->file, BINARY_OVERSIZED));
}

/* After the segment's name come its address and size in memory, and then the same in the file. */
static bool read_segment(SliceReader *reader, Span command, size_t width) {
    return slice_holds(reader, span_integer(command, 24 + 2 * width, width, reader->big_endian),
                       span_integer(command, 24 + 3 * width, width, reader->big_endian));
}

static bool read_command(SliceReader *reader, Span command) {
    uint32_t type = word(reader, command, 0) & COMMAND_MASK;
    switch (type) {
    case LC_SEGMENT:
    case LC_SEGMENT_64:
        return read_segment(reader, command, type == LC_SEGMENT ? 4 : 8);
    case LC_LOAD_DYLIB:
    case LC_REEXPORT_DYLIB:
    case LC_LOAD_UPWARD_DYLIB:
        return read_import(reader, command, IMPORT_NEEDED);
    case LC_LOAD_WEAK_DYLIB:
        return read_import(reader, command, IMPORT_WEAK);
    case LC_LAZY_LOAD_DYLIB:
        return read_import(reader, command, IMPORT_DELAYED);
    case LC_RPATH:
        return read_run_path(reader, command);
    case LC_ID_DYLIB:
        reader->slice->install_name = read_name(reader, command);
        return reader->slice->install_name;
    case LC_CODE_SIGNATURE:
        reader->slice->is_signed = true;
        return true;
    case LC_VERSION_MIN_MACOSX:
    case LC_BUILD_VERSION:
        reader->slice->sdk_major = word(reader, command, type == LC_BUILD_VERSION ? 16 : 12) >> 16;
        return true;
    default:
        return true;
    }
}

static bool read_commands(SliceReader *reader, Span commands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        Span command = span_slice(commands, 0, word(reader, commands, 4));
        if (command.size < 8)
            return binary_reject(reader->file, BINARY_DAMAGED);
        if (!read_command(reader, command))
            return false;
        commands = span_from(commands, command.size);
    }
    return true;
}

static SliceKind kind_of(uint32_t type) {
    if (type == TYPE_PROGRAM)
        return SLICE_PROGRAM;
    return type == TYPE_DYLIB || type == TYPE_BUNDLE ? SLICE_LIBRARY : SLICE_OTHER;
}

static bool read_slice(SliceReader reader) {
    Span header = slice_holds(&reader, 0, 28) ? binary_bytes(reader.file, reader.start, 28) : (Span){0};
    reader.big_endian = is_thin(header, true);
    /* A static library can be fat too. */
    if (span_starts_with(header, "!<arch>"))
        return true;
    if (!is_thin(header, reader.big_endian))
        return binary_reject(reader.file, BINARY_DAMAGED);

    reader.slice->kind = kind_of(word(&reader, header, 12));
    uint64_t offset = word(&reader, header, 0) == THIN_MAGIC_64 ? 32 : 28;
    uint64_t size = word(&reader, header, 20);
    return slice_holds(&reader, offset, size) &&
           read_commands(&reader, binary_bytes(reader.file, reader.start + offset, size),
                         word(&reader, header, 16));
}

static Slice *add_slice(BinaryReader *reader, uint64_t processor) {
    VEC_PUSH(reader->arena, reader->binary->slices,
             (Slice){.processor = processor_name(reader->arena, (uint32_t)processor)});
    return &VEC_LAST(reader->binary->slices);
}

static void read_fat(BinaryReader *reader, uint64_t count, size_t width) {
    size_t record = width == 8 ? 32 : 20;
    Span records = binary_bytes(reader, 8, count * record);
    for (size_t at = 0; at < records.size; at += record) {
        Slice *slice = add_slice(reader, span_integer(records, at, 4, true));
        uint64_t start = span_integer(records, at + 8, width, true);
        uint64_t size = span_integer(records, at + 8 + width, width, true);
        if (binary_holds(reader, start, size))
            read_slice((SliceReader){reader, slice, start, size, false});
        else
            binary_reject(reader, BINARY_CUT_SHORT);
    }
}

void read_mach_o(BinaryReader *reader, Span head) {
    uint64_t magic = span_integer(head, 0, 4, true);
    uint64_t count = span_integer(head, 4, 4, true);
    bool big_endian = is_thin(head, true);

    if ((magic == FAT_MAGIC || magic == FAT_MAGIC_64) && count > 0 && count <= BINARY_SLICES_MAX) {
        reader->binary->platform = PLATFORM_MACOS;
        read_fat(reader, count, magic == FAT_MAGIC_64 ? 8 : 4);
    } else if (is_thin(head, big_endian) && span_holds(head, 4, 4)) {
        reader->binary->platform = PLATFORM_MACOS;
        Slice *slice = add_slice(reader, span_integer(head, 4, 4, big_endian));
        read_slice((SliceReader){reader, slice, 0, reader->binary->size, false});
    }
}
