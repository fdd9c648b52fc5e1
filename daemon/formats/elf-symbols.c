/* The dynamic symbols, their versions, and how relocations use them. */
#include <limits.h>

#include "formats/elf-reader.h"

enum {
    SYMBOLS_MAX = 2 << 20,
    /* A version table does not state its size, so we read generously for the number of its entries. */
    VERSION_TABLE_BYTES_MIN = 8 << 10,
    VERSION_ENTRY_BYTES_MAX = 256,
    BINDABLE_TYPES = 1 << STT_NOTYPE | 1 << STT_OBJECT | 1 << STT_FUNC | 1 << STT_COMMON | 1 << STT_TLS |
                     1 << STT_GNU_IFUNC,
};

typedef struct Relocations {
    Elf_Data *data; /* NULL if there are none */
    size_t n;
    size_t record_size;
    bool is_wide;
    bool in_plt;
} Relocations;

typedef struct SymbolReader {
    ElfReader *reader;
    ElfSymbols *symbols;
    Relocations relocations[3];
    Span strings; /* the start of the string table */
    unsigned n_versions_read;
} SymbolReader;

/* libelf has put the records into our byte order. Its accessors are slow for tables of this size. */
static inline bool relocation_at(const Relocations *table, size_t index, uint64_t *ret_info) {
    if (index >= table->n)
        return false;
    const unsigned char *record = (const unsigned char *)table->data->d_buf + index * table->record_size;
    if (table->is_wide) {
        memcpy(ret_info, record + offsetof(Elf64_Rel, r_info), sizeof(*ret_info));
        return true;
    }
    uint32_t info = 0;
    memcpy(&info, record + offsetof(Elf32_Rel, r_info), sizeof(info));
    *ret_info = GELF_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
    return true;
}

/* Relative relocations come first and name no symbol. They are nearly all of a large library's. */
static Relocations read_relocation_table(ElfReader *reader, Elf_Type type, uint64_t address, uint64_t bytes,
                                         uint64_t n_relative) {
    size_t record = gelf_fsize(reader->handle, type, 1, EV_CURRENT);
    if (address == 0 || bytes / record <= n_relative)
        return (Relocations){0};
    Elf_Data *data = reader_table(reader, address + n_relative * record, bytes / record - n_relative, type);
    return (Relocations){data, data ? data->d_size / record : 0, record,
                         reader->elf->elf_class == ELFCLASS64};
}

static bool read_relocations(SymbolReader *state) {
    ElfReader *reader = state->reader;
    Elf_Type plt_type = reader_tag(reader, DT_PLTREL) == DT_REL ? ELF_T_REL : ELF_T_RELA;

    state->relocations[0] =
        read_relocation_table(reader, ELF_T_RELA, reader_tag(reader, DT_RELA), reader_tag(reader, DT_RELASZ),
                              reader_tag(reader, DT_RELACOUNT));
    state->relocations[1] =
        read_relocation_table(reader, ELF_T_REL, reader_tag(reader, DT_REL), reader_tag(reader, DT_RELSZ),
                              reader_tag(reader, DT_RELCOUNT));
    state->relocations[2] = read_relocation_table(reader, plt_type, reader_tag(reader, DT_JMPREL),
                                                  reader_tag(reader, DT_PLTRELSZ), 0);
    state->relocations[2].in_plt = true;
    return !reader->elf->defect;
}

/* A GNU hash table with no definitions in it does not tell how many undefined symbols come before them. */
static uint64_t count_symbols(const SymbolReader *state) {
    uint64_t count = state->symbols->hash.end_hashed;
    uint64_t info = 0;
    FOR_ROWS (table, state->relocations)
        for (size_t i = 0; relocation_at(table, i, &info); i++)
            count = MAX(count, GELF_R_SYM(info) + 1);
    return MAX(count, 1);
}

static SymbolUse use_of(const Architecture *architecture, uint64_t type, bool in_plt) {
    if (!architecture)
        return in_plt ? USED_LAZILY : USED_AT_LOAD;
    if (type == architecture->jump_slot_relocation)
        return USED_LAZILY;
    return type == architecture->copy_relocation ? USED_AS_COPY : USED_AT_LOAD;
}

static void mark_uses(SymbolReader *state) {
    const Architecture *architecture = state->reader->elf->architecture;
    uint64_t info = 0;
    FOR_ROWS (table, state->relocations) {
        for (size_t i = 0; relocation_at(table, i, &info); i++) {
            ElfSymbol *symbol = &state->symbols->table.items[GELF_R_SYM(info)];
            bool own = symbol->defined || GELF_R_SYM(info) == STN_UNDEF;
            if (architecture && GELF_R_TYPE(info) == architecture->static_tls_relocation && own)
                state->symbols->own_tls_is_static = true;
            if (GELF_R_TYPE(info) != 0)
                symbol->uses |= use_of(architecture, GELF_R_TYPE(info), table->in_plt);
        }
    }
}

/* DT_STRSZ alone would let a file of holes choose our allocation. */
static bool read_strings(SymbolReader *state, Elf_Data *table) {
    ElfReader *reader = state->reader;
    uint64_t furthest = 0;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++)
        furthest = MAX(furthest, symbol.st_name);

    uint64_t size = MIN(furthest + ELF_STRING_BYTES_MAX, reader_tag(reader, DT_STRSZ));
    if (size > ELF_TABLE_BYTES_MAX)
        return reader_reject(reader, ELF_OVERSIZED);
    state->strings = reader_bytes(reader, reader_tag(reader, DT_STRTAB), size);
    /* Cut back to the last NUL, so that any offset within is a whole string. */
    while (state->strings.size > 0 && state->strings.data[state->strings.size - 1] != '\0')
        state->strings.size--;
    return true;
}

static const char *string_at(SymbolReader *state, uint64_t offset) {
    if (offset < state->strings.size)
        return (const char *)state->strings.data + offset;
    return reader_string(state->reader, offset);
}

static ElfSymbol plain_symbol(const char *name, const GElf_Sym *symbol, GElf_Versym version) {
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    unsigned binding = GELF_ST_BIND(symbol->st_info);
    unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);
    bool defined = symbol->st_shndx != SHN_UNDEF;
    bool has_value = symbol->st_value != 0 || symbol->st_shndx == SHN_ABS || type == STT_TLS;
    bool local = binding == STB_LOCAL || visibility == STV_HIDDEN || visibility == STV_INTERNAL;

    return (ElfSymbol){
        .name = name,
        .size = (uint32_t)MIN(symbol->st_size, UINT32_MAX),
        .version = version,
        .type = (uint8_t)type,
        .defined = defined,
        .exported = defined && has_value && !local && ((BINDABLE_TYPES >> type) & 1),
        .weak = binding == STB_WEAK,
        .local = local,
    };
}

static bool read_symbol_table(SymbolReader *state) {
    ElfReader *reader = state->reader;
    ElfSymbols *symbols = state->symbols;
    uint64_t count = count_symbols(state);
    if (count > SYMBOLS_MAX)
        return reader_reject(reader, count > reader->elf->size ? ELF_BAD_TABLES : ELF_OVERSIZED);

    Elf_Data *table = reader_table(reader, reader_tag(reader, DT_SYMTAB), count, ELF_T_SYM);
    symbols->has_version_table = reader_tag(reader, DT_VERSYM);
    Elf_Data *versions = symbols->has_version_table
                             ? reader_table(reader, reader_tag(reader, DT_VERSYM), count, ELF_T_HALF)
                             : NULL;
    if (reader->elf->defect || !read_strings(state, table))
        return false;

    symbols->table.items = arena_alloc(reader->arena, count, sizeof(ElfSymbol));
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        GElf_Versym version = VER_NDX_GLOBAL;
        if (versions)
            gelf_getversym(versions, i, &version);
        if (symbol.st_name >= state->strings.size)
            return reader_reject(reader, ELF_BAD_TABLES);
        symbols->table.items[symbols->table.n++] =
            plain_symbol(string_at(state, symbol.st_name), &symbol, version);
    }
    return true;
}

static void set_version(SymbolReader *state, unsigned index, ElfVersion version) {
    index &= VERSION_INDEX_MASK;
    while (state->symbols->versions.n <= index)
        VEC_PUSH(state->reader->arena, state->symbols->versions, (ElfVersion){0});
    state->symbols->versions.items[index] = version;
    if (++state->n_versions_read > VERSION_INDEX_MASK)
        reader_reject(state->reader, ELF_BAD_TABLES);
}

static Elf_Data *read_version_table(ElfReader *reader, int64_t tag, int64_t count_tag, Elf_Type type) {
    uint64_t address = reader_tag(reader, tag);
    uint64_t count = MIN(reader_tag(reader, count_tag), VERSION_INDEX_MASK);
    uint64_t bytes = VERSION_TABLE_BYTES_MIN + count * VERSION_ENTRY_BYTES_MAX;
    return address ? reader_table(reader, address, MIN(bytes, reader_room(reader, address)), type) : NULL;
}

/* libelf takes offsets as int, and refuses one that is out of range. */
static int offset_plus(int offset, uint32_t distance) {
    return distance < (uint32_t)(INT_MAX - offset) ? offset + (int)distance : INT_MAX;
}

static bool read_version_definitions(SymbolReader *state) {
    Elf_Data *data = read_version_table(state->reader, DT_VERDEF, DT_VERDEFNUM, ELF_T_VDEF);
    state->symbols->defines_versions = data;

    GElf_Verdef entry = {.vd_next = 1};
    for (int at = 0; data && entry.vd_next && !state->reader->elf->defect;
         at = offset_plus(at, entry.vd_next)) {
        GElf_Verdaux detail;
        if (!gelf_getverdef(data, at, &entry) ||
            !gelf_getverdaux(data, offset_plus(at, entry.vd_aux), &detail))
            return reader_reject(state->reader, ELF_BAD_TABLES);
        set_version(
            state, entry.vd_ndx,
            (ElfVersion){.name = string_at(state, detail.vda_name), .base = entry.vd_flags & VER_FLG_BASE});
    }
    return !state->reader->elf->defect;
}

static bool read_versions_needed_from(SymbolReader *state, Elf_Data *data, int at, const char *file) {
    for (GElf_Vernaux need = {.vna_next = 1}; need.vna_next; at = offset_plus(at, need.vna_next)) {
        if (state->reader->elf->defect || !gelf_getvernaux(data, at, &need))
            return reader_reject(state->reader, ELF_BAD_TABLES);
        set_version(
            state, need.vna_other,
            (ElfVersion){string_at(state, need.vna_name), file, .weak = need.vna_flags & VER_FLG_WEAK});
    }
    return true;
}

static bool read_version_needs(SymbolReader *state) {
    Elf_Data *data = read_version_table(state->reader, DT_VERNEED, DT_VERNEEDNUM, ELF_T_VNEED);
    GElf_Verneed entry = {.vn_next = 1};
    for (int at = 0; data && entry.vn_next; at = offset_plus(at, entry.vn_next))
        if (!gelf_getverneed(data, at, &entry) ||
            !read_versions_needed_from(state, data, offset_plus(at, entry.vn_aux),
                                       string_at(state, entry.vn_file)))
            return reader_reject(state->reader, ELF_BAD_TABLES);
    return !state->reader->elf->defect;
}

bool read_symbols(ElfReader *reader) {
    SymbolReader state = {.reader = reader, .symbols = &reader->elf->symbols};
    if (!read_hash_table(reader) || !read_relocations(&state) || !read_symbol_table(&state))
        return false;
    mark_uses(&state);
    return read_version_definitions(&state) && read_version_needs(&state);
}

const ElfVersion *elf_symbol_version(const ElfFile *elf, const ElfSymbol *symbol) {
    size_t index = symbol->version & VERSION_INDEX_MASK;
    const ElfVersion *version = index < elf->symbols.versions.n ? &elf->symbols.versions.items[index] : NULL;
    return version && version->name && !version->base ? version : NULL;
}
