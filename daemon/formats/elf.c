/* The ELF header, the program headers and the dynamic section. */
#include <limits.h>

#include "formats/elf-reader.h"

enum {
    HEAD_BYTES = 256, /* as much as the kernel reads of a #! line */
    DYNAMIC_ENTRIES_MAX = 16384,
    SECTIONS_MAX = 1 << 17,
    ALL_STRINGS_BYTES_MAX = 8 << 20, /* thousands of entries can name one long string */
};

bool reader_reject(ElfReader *reader, ElfDefect defect) {
    if (reader->elf->defect == ELF_SOUND)
        reader->elf->defect = defect;
    return false;
}

uint64_t reader_tag(const ElfReader *reader, int64_t tag) {
    for (size_t i = reader->dynamic.n; i-- > 0;)
        if (reader->dynamic.items[i].d_tag == tag)
            return reader->dynamic.items[i].d_un.d_val;
    return 0;
}

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

/* patchelf may leave a table across the end of a segment that it has added. */
static uint64_t bytes_adjoining(const ElfReader *reader, size_t index) {
    uint64_t bytes = 0;
    for (size_t i = index + 1; i < reader->loads.n; i++) {
        const GElf_Phdr *before = &reader->loads.items[i - 1];
        const GElf_Phdr *load = &reader->loads.items[i];
        if (load->p_vaddr != before->p_vaddr + before->p_filesz ||
            load->p_offset != before->p_offset + before->p_filesz)
            break;
        bytes += load->p_filesz;
    }
    return bytes;
}

static Extent extent_at(const ElfReader *reader, uint64_t address) {
    /* A later segment is mapped over an earlier one. */
    for (size_t i = reader->loads.n; i-- > 0;) {
        const GElf_Phdr *load = &reader->loads.items[i];
        uint64_t into = address - load->p_vaddr;
        if (address >= load->p_vaddr && into < load->p_filesz)
            return (Extent){load->p_offset + into, load->p_filesz - into + bytes_adjoining(reader, i)};
    }
    return (Extent){0};
}

uint64_t reader_room(const ElfReader *reader, uint64_t address) {
    return extent_at(reader, address).size;
}

Elf_Data *reader_table(ElfReader *reader, uint64_t address, uint64_t count, Elf_Type type) {
    bool counted_in_bytes = type == ELF_T_VDEF || type == ELF_T_VNEED;
    size_t record = counted_in_bytes ? 1 : gelf_fsize(reader->handle, type, 1, EV_CURRENT);
    Extent extent = extent_at(reader, address);
    Elf_Data *data = NULL;

    if (record == 0 || count == 0 || count > extent.size / record)
        reader_reject(reader, ELF_BAD_TABLES);
    else if (count * record > ELF_TABLE_BYTES_MAX)
        reader_reject(reader, ELF_OVERSIZED);
    else if (!(data = elf_getdata_rawchunk(reader->handle, (int64_t)extent.offset, count * record, type)))
        reader_reject(reader, ELF_CUT_SHORT);
    return data;
}

static Span read_at(ElfReader *reader, uint64_t offset, size_t size) {
    unsigned char *data = arena_alloc(reader->arena, size, 1);
    ssize_t got = offset <= INT64_MAX ? pread(reader->fd, data, size, (off_t)offset) : 0;
    return (Span){data, (size_t)MAX(got, 0)};
}

Span reader_bytes(ElfReader *reader, uint64_t address, uint64_t size) {
    Extent extent = extent_at(reader, address);
    return read_at(reader, extent.offset, MIN(size, extent.size));
}

static const char *find_string(ElfReader *reader, uint64_t offset) {
    /* The names of needed libraries lie side by side. */
    if (span_string(reader->last_strings, offset - reader->last_strings_offset))
        return span_string(reader->last_strings, offset - reader->last_strings_offset);

    for (uint64_t size = 256; size <= ELF_STRING_BYTES_MAX; size *= 4) {
        Span bytes = reader->last_strings =
            reader_bytes(reader, reader_tag(reader, DT_STRTAB) + offset, size);
        reader->last_strings_offset = offset;
        if (span_string(bytes, 0))
            return span_string(bytes, 0);
        if (bytes.size < size) {
            reader_reject(reader, ELF_BAD_TABLES);
            return NULL;
        }
    }
    reader_reject(reader, ELF_OVERSIZED);
    return NULL;
}

const char *reader_string(ElfReader *reader, uint64_t offset) {
    const char *text = find_string(reader, offset);
    reader->string_bytes += text ? strlen(text) : 0;
    if (reader->string_bytes <= ALL_STRINGS_BYTES_MAX)
        return text;
    reader_reject(reader, ELF_OVERSIZED);
    return NULL;
}

static void take_dynamic_entry(ElfReader *reader, const GElf_Dyn *entry) {
    ElfFile *elf = reader->elf;
    uint64_t value = entry->d_un.d_val;

    switch (entry->d_tag) {
    case DT_NEEDED:
    case DT_FILTER:
    case DT_AUXILIARY: {
        const char *name = reader_string(reader, value);
        if (name)
            VEC_PUSH(reader->arena, elf->needs, (ElfNeed){name, entry->d_tag});
        break;
    }
    case DT_SONAME:
        elf->soname = reader_string(reader, value);
        break;
    case DT_RPATH:
        elf->rpath = reader_string(reader, value);
        break;
    case DT_RUNPATH:
        elf->runpath = reader_string(reader, value);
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

static bool read_dynamic(ElfReader *reader, const GElf_Phdr *segment) {
    ElfFile *elf = reader->elf;
    uint64_t count = segment->p_filesz / gelf_fsize(reader->handle, ELF_T_DYN, 1, EV_CURRENT);
    Elf_Data *data = reader_table(reader, segment->p_vaddr, MIN(count, DYNAMIC_ENTRIES_MAX), ELF_T_DYN);
    if (!data)
        return false;

    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        VEC_PUSH(reader->arena, reader->dynamic, entry);
    if (reader->dynamic.n == DYNAMIC_ENTRIES_MAX)
        return reader_reject(reader, ELF_OVERSIZED);
    if (!reader_tag(reader, DT_STRTAB) || !reader_tag(reader, DT_SYMTAB))
        return reader_reject(reader, ELF_BAD_TABLES);

    for (size_t i = 0; i < reader->dynamic.n && !elf->defect; i++)
        take_dynamic_entry(reader, &reader->dynamic.items[i]);
    if (elf->runpath)
        elf->rpath = NULL;
    elf->flags_1 = reader_tag(reader, DT_FLAGS_1);
    elf->bind_now |= (reader_tag(reader, DT_FLAGS) & DF_BIND_NOW) || (elf->flags_1 & DF_1_NOW);
    elf->dynamic = true;
    return !elf->defect;
}

static void take_segment(ElfReader *reader, const GElf_Phdr *segment) {
    ElfFile *elf = reader->elf;
    switch (segment->p_type) {
    case PT_LOAD: {
        uint64_t end = 0;
        if (__builtin_add_overflow(segment->p_offset, segment->p_filesz, &end))
            end = UINT64_MAX;
        if (segment->p_filesz > 0)
            elf->size_promised = MAX(elf->size_promised, end);
        VEC_PUSH(reader->arena, reader->loads, *segment);
        break;
    }
    case PT_INTERP:
        if (!elf->interpreter)
            elf->interpreter =
                span_string(read_at(reader, segment->p_offset, MIN(segment->p_filesz, PATH_MAX)), 0);
        break;
    case PT_GNU_STACK:
        elf->executable_stack = segment->p_flags & PF_X;
        break;
    case PT_TLS:
        elf->tls_size = segment->p_memsz;
        break;
    case PT_NOTE:
        read_notes(reader, segment);
        break;
    default:
        break;
    }
}

static bool read_segments(ElfReader *reader) {
    ElfFile *elf = reader->elf;
    GElf_Ehdr header;
    if (!gelf_getehdr(reader->handle, &header))
        return reader_reject(reader, ELF_BAD_HEADER);
    if (header.e_phnum == 0)
        return reader_reject(reader, ELF_NO_SEGMENTS);
    if (header.e_phentsize != gelf_fsize(reader->handle, ELF_T_PHDR, 1, EV_CURRENT) ||
        header.e_phnum == PN_XNUM)
        return reader_reject(reader, ELF_BAD_HEADER);
    elf->size_promised = MIN(header.e_phoff, INT64_MAX) + (uint64_t)header.e_phnum * header.e_phentsize;
    if (elf->size_promised > elf->size)
        return reader_reject(reader, ELF_CUT_SHORT);

    GElf_Phdr dynamic = {0};
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(reader->handle, i, &segment))
            return reader_reject(reader, ELF_CUT_SHORT);
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        take_segment(reader, &segment);
    }
    if (reader->loads.n == 0)
        return reader_reject(reader, ELF_NO_SEGMENTS);

    /* ldconfig indexes a file that is cut short, as long as its dynamic section is there. */
    if (dynamic.p_filesz > 0)
        read_dynamic(reader, &dynamic);
    elf->cut_in_segment = elf->size_promised > elf->size;
    if (elf->cut_in_segment)
        elf->defect = ELF_CUT_SHORT;
    return !elf->defect;
}

#define HEADER_FIELD(elf, bytes, Type, field)                                                                \
    ((elf)->elf_class == ELFCLASS64                                                                          \
         ? span_integer(bytes, offsetof(Elf64_##Type, field), sizeof(((Elf64_##Type *)0)->field),            \
                        (elf)->byte_order == ELFDATA2MSB)                                                    \
         : span_integer(bytes, offsetof(Elf32_##Type, field), sizeof(((Elf32_##Type *)0)->field),            \
                        (elf)->byte_order == ELFDATA2MSB))

/* libelf allocates a record for every section as it opens a file, and a file of holes can claim billions. */
static bool has_too_many_sections(ElfReader *reader) {
    const ElfFile *elf = reader->elf;
    uint64_t table = HEADER_FIELD(elf, elf->head, Ehdr, e_shoff);
    if (table == 0 || HEADER_FIELD(elf, elf->head, Ehdr, e_shnum) != 0)
        return false;
    Span first = read_at(reader, table, sizeof(Elf64_Shdr));
    return HEADER_FIELD(elf, first, Shdr, sh_size) > SECTIONS_MAX;
}

static bool read_identity(ElfReader *reader) {
    ElfFile *elf = reader->elf;
    elf->head = read_at(reader, 0, HEAD_BYTES);
    if (!span_starts_with(elf->head, ELFMAG))
        return reader_reject(reader, ELF_NOT_ELF);
    if (elf->head.size < sizeof(Elf64_Ehdr))
        return reader_reject(reader, ELF_CUT_SHORT);

    elf->elf_class = elf->head.data[EI_CLASS];
    elf->byte_order = elf->head.data[EI_DATA];
    elf->type = (uint16_t)HEADER_FIELD(elf, elf->head, Ehdr, e_type);
    elf->machine = (uint16_t)HEADER_FIELD(elf, elf->head, Ehdr, e_machine);
    elf->architecture = architecture_by_elf(elf->elf_class, elf->byte_order, elf->machine);
    elf->executable_stack = elf->architecture && elf->architecture->stack_executable_by_default;
    return !has_too_many_sections(reader) || reader_reject(reader, ELF_OVERSIZED);
}

const ElfFile *elf_parse(Arena *arena, int fd, ElfDepth depth) {
    off_t size = lseek(fd, 0, SEEK_END);
    ElfFile *elf = ARENA_NEW(arena, ElfFile, .depth = depth, .size = (uint64_t)MAX(size, 0));
    ElfReader reader = {.arena = arena, .fd = fd, .elf = elf};
    if (!read_identity(&reader))
        return elf;

    elf_version(EV_CURRENT);
    reader.handle = elf_begin(fd, ELF_C_READ, NULL);
    if (!reader.handle || elf_kind(reader.handle) != ELF_K_ELF)
        reader_reject(&reader, ELF_BAD_HEADER);
    else if (read_segments(&reader) && elf->dynamic && depth == ELF_SYMBOLS && !read_symbols(&reader))
        elf->symbols = (ElfSymbols){0};
    elf_end(reader.handle);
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
