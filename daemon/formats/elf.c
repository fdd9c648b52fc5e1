/* The ELF header, the program headers and the dynamic section. */
#include <limits.h>

#include "formats/elf-parser.h"

enum {
    HEAD_BYTES = 256, /* as much as the kernel reads of a #! line */
    DYNAMIC_ENTRIES_MAX = 16384,
};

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
                span_string(parser_bytes_at(parser, segment->p_offset, MIN(segment->p_filesz, PATH_MAX)), 0);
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

    ElfTable table = parser_table_at(parser, &parser->scratch, offset, count * record, ELF_T_PHDR);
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

ElfDefect elf_identify(ElfFile *elf) {
    if (!span_starts_with(elf->head, ELFMAG))
        return ELF_NOT_ELF;
    if (elf->head.size < sizeof(Elf64_Ehdr))
        return ELF_CUT_SHORT;

    elf->elf_class = elf->head.data[EI_CLASS];
    elf->byte_order = elf->head.data[EI_DATA];
    elf->type = (uint16_t)HEADER_FIELD(elf, e_type);
    elf->machine = (uint16_t)HEADER_FIELD(elf, e_machine);
    elf->architecture = architecture_by_elf(elf->elf_class, elf->byte_order, elf->machine);
    elf->executable_stack = elf->architecture && elf->architecture->stack_executable_by_default;

    bool is_known = (elf->elf_class == ELFCLASS32 || elf->elf_class == ELFCLASS64) &&
                    (elf->byte_order == ELFDATA2LSB || elf->byte_order == ELFDATA2MSB) &&
                    elf->head.data[EI_VERSION] == EV_CURRENT;
    return is_known ? ELF_SOUND : ELF_BAD_HEADER;
}

const ElfFile *elf_parse(Arena *arena, Reader *reader, ElfDepth depth) {
    ElfFile *elf = ARENA_NEW(arena, ElfFile, .depth = depth, .size = reader->size);
    ElfParser parser = {.arena = arena, .reader = reader, .elf = elf};
    elf_version(EV_CURRENT);
    elf->head = parser_bytes_at(&parser, 0, HEAD_BYTES);
    elf->defect = elf_identify(elf);
    if (!elf->defect && read_segments(&parser) && elf->dynamic && depth == ELF_SYMBOLS &&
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
