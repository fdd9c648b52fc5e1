/* From addresses to the tables and strings of an ELF file. libelf reads from a descriptor or from the whole
 * file in memory, and we have neither, so it only converts the byte order. */
#include "formats/elf-parser.h"

enum {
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

ElfTable parser_table_at(ElfParser *parser, Arena *arena, uint64_t offset, size_t size, Elf_Type type) {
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
        return parser_table_at(parser, arena, extent.offset, count * record, type);
    return (ElfTable){0};
}

Span parser_bytes_at(ElfParser *parser, uint64_t offset, size_t size) {
    return reader_read(parser->reader, offset, arena_alloc(parser->arena, size, 1), size);
}

Span parser_bytes(ElfParser *parser, uint64_t address, uint64_t size) {
    Extent extent = extent_at(parser, address);
    return parser_bytes_at(parser, extent.offset, MIN(size, extent.size));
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
