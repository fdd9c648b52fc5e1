/* The ELF header, the program headers and the dynamic section. libelf reads from a descriptor or from the
 * whole file in memory, and we have neither, so it only converts the byte order. */
#include <limits.h>

#include "formats/elf-parser.h"

enum {
    HEAD_BYTES = 256, /* as much as the kernel reads of a #! line */
    DYNAMIC_ENTRIES_MAX = 16384,
    ALL_STRINGS_BYTES_MAX = 8 << 20, /* thousands of entries can name one long string */
};

bool parser_reject(ElfParser *parser, ElfDefect defect) {
    if (parser->elf->defect == ELF_SOUND)
        parser->elf->defect = defect;
    return false;
}

uint64_t parser_tag(const ElfParser *parser, int64_t tag) {
    for (size_t i = parser->dynamic.n; i-- > 0;)
        if (parser->dynamic.items[i].d_tag == tag)
            return parser->dynamic.items[i].d_un.d_val;
    return 0;
}

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

/* patchelf may leave a table across the end of a segment that it has added. */
static uint64_t bytes_adjoining(const ElfParser *parser, size_t index) {
    uint64_t bytes = 0;
    for (size_t i = index + 1; i < parser->loads.n; i++) {
        const GElf_Phdr *before = &parser->loads.items[i - 1];
        const GElf_Phdr *load = &parser->loads.items[i];
        if (load->p_vaddr != before->p_vaddr + before->p_filesz ||
            load->p_offset != before->p_offset + before->p_filesz)
            break;
        bytes += load->p_filesz;
    }
    return bytes;
}

static Extent extent_at(const ElfParser *parser, uint64_t address) {
    /* A later segment is mapped over an earlier one. */
    for (size_t i = parser->loads.n; i-- > 0;) {
        const GElf_Phdr *load = &parser->loads.items[i];
        uint64_t into = address - load->p_vaddr;
        if (address >= load->p_vaddr && into < load->p_filesz)
            return (Extent){load->p_offset + into, load->p_filesz - into + bytes_adjoining(parser, i)};
    }
    return (Extent){0};
}

uint64_t parser_room(const ElfParser *parser, uint64_t address) {
    return extent_at(parser, address).size;
}

size_t parser_record_size(const ElfParser *parser, Elf_Type type) {
    return (parser->elf->elf_class == ELFCLASS64 ? elf64_fsize : elf32_fsize)(type, 1, EV_CURRENT);
}

static ElfTable table_at(ElfParser *parser, Arena *arena, uint64_t offset, size_t size, Elf_Type type) {
    /* libelf takes whole records only, also of a version table, whose records differ in size. */
    size_t record = parser_record_size(parser, type);
    Elf_Data data = {.d_type = type, .d_version = EV_CURRENT, .d_size = roundup(size, record)};
    data.d_buf = arena_alloc(arena, data.d_size, 1);
    bool is_wide = parser->elf->elf_class == ELFCLASS64;

    if (reader_read(parser->reader, offset, data.d_buf, size).size < size)
        parser_reject(parser, ELF_CUT_SHORT);
    else if (!(is_wide ? elf64_xlatetom : elf32_xlatetom)(&data, &data, parser->elf->byte_order))
        parser_reject(parser, ELF_BAD_TABLES);
    else
        return (ElfTable){data.d_buf, size / record, size, is_wide};
    return (ElfTable){0};
}

ElfTable parser_table(ElfParser *parser, Arena *arena, uint64_t address, uint64_t count, Elf_Type type) {
    bool counted_in_bytes = type == ELF_T_VDEF || type == ELF_T_VNEED;
    size_t record = counted_in_bytes ? 1 : parser_record_size(parser, type);
    Extent extent = extent_at(parser, address);

    if (count == 0 || count > extent.size / record)
        parser_reject(parser, ELF_BAD_TABLES);
    else if (count * record > ELF_TABLE_BYTES_MAX)
        parser_reject(parser, ELF_OVERSIZED);
    else if (extent.offset > parser->elf->size || count * record > parser->elf->size - extent.offset)
        parser_reject(parser, ELF_CUT_SHORT);
    else
        return table_at(parser, arena, extent.offset, count * record, type);
    return (ElfTable){0};
}

static Span read_at(ElfParser *parser, uint64_t offset, size_t size) {
    return reader_read(parser->reader, offset, arena_alloc(parser->arena, size, 1), size);
}

Span parser_bytes(ElfParser *parser, uint64_t address, uint64_t size) {
    Extent extent = extent_at(parser, address);
    return read_at(parser, extent.offset, MIN(size, extent.size));
}

static const char *find_string(ElfParser *parser, uint64_t offset) {
    /* The names of needed libraries lie side by side. */
    if (span_string(parser->last_strings, offset - parser->last_strings_offset))
        return span_string(parser->last_strings, offset - parser->last_strings_offset);

    for (uint64_t size = 256; size <= ELF_STRING_BYTES_MAX; size *= 4) {
        Span bytes = parser->last_strings =
            parser_bytes(parser, parser_tag(parser, DT_STRTAB) + offset, size);
        parser->last_strings_offset = offset;
        if (span_string(bytes, 0))
            return span_string(bytes, 0);
        if (bytes.size < size) {
            parser_reject(parser, ELF_BAD_TABLES);
            return NULL;
        }
    }
    parser_reject(parser, ELF_OVERSIZED);
    return NULL;
}

const char *parser_string(ElfParser *parser, uint64_t offset) {
    const char *text = find_string(parser, offset);
    parser->string_bytes += text ? strlen(text) : 0;
    if (parser->string_bytes <= ALL_STRINGS_BYTES_MAX)
        return text;
    parser_reject(parser, ELF_OVERSIZED);
    return NULL;
}

static void take_dynamic_entry(ElfParser *parser, const GElf_Dyn *entry) {
    ElfFile *elf = parser->elf;
    uint64_t value = entry->d_un.d_val;

    switch (entry->d_tag) {
    case DT_NEEDED:
    case DT_FILTER:
    case DT_AUXILIARY: {
        const char *name = parser_string(parser, value);
        if (name)
            VEC_PUSH(parser->arena, elf->needs, (ElfNeed){name, entry->d_tag});
        break;
    }
    case DT_SONAME:
        elf->soname = parser_string(parser, value);
        break;
    case DT_RPATH:
        elf->rpath = parser_string(parser, value);
        break;
    case DT_RUNPATH:
        elf->runpath = parser_string(parser, value);
        break;
    case DT_BIND_NOW:
        elf->bind_now = true;
        break;
    case DT_DEBUG:
        elf->has_debug_entry = true;
        break;
    default:
        break;
    }
}

static bool read_dynamic(ElfParser *parser, const GElf_Phdr *segment) {
    ElfFile *elf = parser->elf;
    uint64_t count = MIN(segment->p_filesz / parser_record_size(parser, ELF_T_DYN), DYNAMIC_ENTRIES_MAX);
    ElfTable table = parser_table(parser, &parser->scratch, segment->p_vaddr, count, ELF_T_DYN);
    if (!table.data)
        return false;

    for (size_t i = 0; i < table.n && TABLE_FIELD(table, i, Dyn, d_tag) != DT_NULL; i++)
        VEC_PUSH(&parser->scratch, parser->dynamic,
                 (GElf_Dyn){TABLE_FIELD(table, i, Dyn, d_tag), {TABLE_FIELD(table, i, Dyn, d_un.d_val)}});
    if (parser->dynamic.n == DYNAMIC_ENTRIES_MAX)
        return parser_reject(parser, ELF_OVERSIZED);
    if (!parser_tag(parser, DT_STRTAB) || !parser_tag(parser, DT_SYMTAB))
        return parser_reject(parser, ELF_BAD_TABLES);

    for (size_t i = 0; i < parser->dynamic.n && !elf->defect; i++)
        take_dynamic_entry(parser, &parser->dynamic.items[i]);
    if (elf->runpath)
        elf->rpath = NULL;
    elf->flags_1 = parser_tag(parser, DT_FLAGS_1);
    elf->bind_now |= (parser_tag(parser, DT_FLAGS) & DF_BIND_NOW) || (elf->flags_1 & DF_1_NOW);
    elf->dynamic = true;
    return !elf->defect;
}

static void take_segment(ElfParser *parser, const GElf_Phdr *segment) {
    ElfFile *elf = parser->elf;
    switch (segment->p_type) {
    case PT_LOAD: {
        uint64_t end = 0;
        if (__builtin_add_overflow(segment->p_offset, segment->p_filesz, &end))
            end = UINT64_MAX;
        if (segment->p_filesz > 0)
            elf->size_promised = MAX(elf->size_promised, end);
        VEC_PUSH(&parser->scratch, parser->loads, *segment);
        break;
    }
    case PT_INTERP:
        if (!elf->interpreter)
            elf->interpreter =
                span_string(read_at(parser, segment->p_offset, MIN(segment->p_filesz, PATH_MAX)), 0);
        break;
    case PT_GNU_STACK:
        elf->executable_stack = segment->p_flags & PF_X;
        break;
    case PT_TLS:
        elf->tls_size = segment->p_memsz;
        break;
    case PT_NOTE:
        read_notes(parser, segment);
        break;
    default:
        break;
    }
}

#define HEADER_FIELD(elf, field)                                                                             \
    ((elf)->elf_class == ELFCLASS64                                                                          \
         ? span_integer((elf)->head, offsetof(Elf64_Ehdr, field), sizeof(((Elf64_Ehdr *)0)->field),          \
                        (elf)->byte_order == ELFDATA2MSB)                                                    \
         : span_integer((elf)->head, offsetof(Elf32_Ehdr, field), sizeof(((Elf32_Ehdr *)0)->field),          \
                        (elf)->byte_order == ELFDATA2MSB))

static GElf_Phdr segment_at(ElfTable table, size_t index) {
    return (GElf_Phdr){
        .p_type = TABLE_FIELD(table, index, Phdr, p_type),
        .p_flags = TABLE_FIELD(table, index, Phdr, p_flags),
        .p_offset = TABLE_FIELD(table, index, Phdr, p_offset),
        .p_vaddr = TABLE_FIELD(table, index, Phdr, p_vaddr),
        .p_filesz = TABLE_FIELD(table, index, Phdr, p_filesz),
        .p_memsz = TABLE_FIELD(table, index, Phdr, p_memsz),
        .p_align = TABLE_FIELD(table, index, Phdr, p_align),
    };
}

static bool read_segments(ElfParser *parser) {
    ElfFile *elf = parser->elf;
    uint64_t offset = HEADER_FIELD(elf, e_phoff);
    size_t count = HEADER_FIELD(elf, e_phnum);
    size_t record = parser_record_size(parser, ELF_T_PHDR);
    if (count == 0)
        return parser_reject(parser, ELF_NO_SEGMENTS);
    if (HEADER_FIELD(elf, e_phentsize) != record || count == PN_XNUM)
        return parser_reject(parser, ELF_BAD_HEADER);
    elf->size_promised = MIN(offset, INT64_MAX) + count * record;
    if (elf->size_promised > elf->size)
        return parser_reject(parser, ELF_CUT_SHORT);

    ElfTable table = table_at(parser, &parser->scratch, offset, count * record, ELF_T_PHDR);
    GElf_Phdr dynamic = {0};
    for (size_t i = 0; i < table.n; i++) {
        GElf_Phdr segment = segment_at(table, i);
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        take_segment(parser, &segment);
    }
    if (parser->loads.n == 0)
        return parser_reject(parser, ELF_NO_SEGMENTS);

    /* ldconfig indexes a file that is cut short, as long as its dynamic section is there. */
    if (dynamic.p_filesz > 0)
        read_dynamic(parser, &dynamic);
    elf->cut_in_segment = elf->size_promised > elf->size;
    if (elf->cut_in_segment)
        elf->defect = ELF_CUT_SHORT;
    return !elf->defect;
}

static bool read_identity(ElfParser *parser) {
    ElfFile *elf = parser->elf;
    elf->head = read_at(parser, 0, HEAD_BYTES);
    if (!span_starts_with(elf->head, ELFMAG))
        return parser_reject(parser, ELF_NOT_ELF);
    if (elf->head.size < sizeof(Elf64_Ehdr))
        return parser_reject(parser, ELF_CUT_SHORT);

    elf->elf_class = elf->head.data[EI_CLASS];
    elf->byte_order = elf->head.data[EI_DATA];
    elf->type = (uint16_t)HEADER_FIELD(elf, e_type);
    elf->machine = (uint16_t)HEADER_FIELD(elf, e_machine);
    elf->architecture = architecture_by_elf(elf->elf_class, elf->byte_order, elf->machine);
    elf->executable_stack = elf->architecture && elf->architecture->stack_executable_by_default;

    bool is_known = (elf->elf_class == ELFCLASS32 || elf->elf_class == ELFCLASS64) &&
                    (elf->byte_order == ELFDATA2LSB || elf->byte_order == ELFDATA2MSB) &&
                    elf->head.data[EI_VERSION] == EV_CURRENT;
    return is_known || parser_reject(parser, ELF_BAD_HEADER);
}

const ElfFile *elf_parse(Arena *arena, Reader *reader, ElfDepth depth) {
    ElfFile *elf = ARENA_NEW(arena, ElfFile, .depth = depth, .size = reader->size);
    ElfParser parser = {.arena = arena, .reader = reader, .elf = elf};
    elf_version(EV_CURRENT);
    if (read_identity(&parser) && read_segments(&parser) && elf->dynamic && depth == ELF_SYMBOLS &&
        !read_symbols(&parser))
        elf->symbols = (ElfSymbols){0};
    arena_done(&parser.scratch);
    return elf;
}

const char *run_path_at(Arena *arena, const ElfFile *elf, const char *origin) {
    const char *run_path = elf->runpath ?: elf->rpath ?: "";
    return text_replace(arena, text_replace(arena, run_path, "${ORIGIN}", "$ORIGIN"), "$ORIGIN", origin);
}

bool elf_needs(const ElfFile *elf, const char *name) {
    for (size_t i = 0; elf && i < elf->needs.n; i++)
        if (streq(elf->needs.items[i].name, name))
            return true;
    return false;
}

bool elf_is_program(const ElfFile *elf) {
    /* Linkers before 2015 did not mark a PIE. libc.so.6 and pam_cap.so have an interpreter too, but only a
     * program gets DT_DEBUG. */
    return elf->type == ET_EXEC || (elf->flags_1 & DF_1_PIE) || (elf->interpreter && elf->has_debug_entry);
}

const char *elf_architecture_name(Arena *arena, const ElfFile *elf) {
    if (elf->architecture)
        return elf->architecture->name;
    return arena_printf(arena, "%d-bit %s-endian ELF machine %u", elf->elf_class == ELFCLASS32 ? 32 : 64,
                        elf->byte_order == ELFDATA2MSB ? "big" : "little", elf->machine);
}
