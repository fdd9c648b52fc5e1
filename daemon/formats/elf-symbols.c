/* The dynamic symbols, their versions, and how relocations use them. */
#include "formats/elf-parser.h"

enum {
    /* A version table does not state its size, so we read generously for the number of its entries. */
    VERSION_TABLE_BYTES_MIN = 8 << 10,
    VERSION_ENTRY_BYTES_MAX = 256,
    BINDABLE_TYPES = 1 << STT_NOTYPE | 1 << STT_OBJECT | 1 << STT_FUNC | 1 << STT_COMMON | 1 << STT_TLS |
                     1 << STT_GNU_IFUNC,
};

typedef struct Relocations {
    ElfTable table;
    bool has_addends;
    bool in_plt;
} Relocations;

typedef struct SymbolParser {
    ElfParser *parser;
    ElfSymbols *symbols;
    Relocations relocations[3];
    Span strings; /* the start of the string table */
    unsigned n_versions_read;
} SymbolParser;

static inline bool relocation_at(const Relocations *relocations, size_t index, uint64_t *ret_info) {
    const ElfTable *table = &relocations->table;
    if (index >= table->n)
        return false;
    uint64_t info = relocations->has_addends ? TABLE_FIELD(*table, index, Rela, r_info)
                                             : TABLE_FIELD(*table, index, Rel, r_info);
    *ret_info = table->is_wide ? info : GELF_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
    return true;
}

/* Relative relocations come first and name no symbol. They are nearly all of a large library's. */
static Relocations read_relocation_table(ElfParser *parser, Elf_Type type, uint64_t address, uint64_t bytes,
                                         uint64_t n_relative) {
    size_t record = parser_record_size(parser, type);
    if (address == 0 || bytes / record <= n_relative)
        return (Relocations){0};
    return (Relocations){parser_table(parser, &parser->scratch, address + n_relative * record,
                                      bytes / record - n_relative, type),
                         .has_addends = type == ELF_T_RELA};
}

static bool read_relocations(SymbolParser *state) {
    ElfParser *parser = state->parser;
    Elf_Type plt_type = parser_tag(parser, DT_PLTREL) == DT_REL ? ELF_T_REL : ELF_T_RELA;

    state->relocations[0] =
        read_relocation_table(parser, ELF_T_RELA, parser_tag(parser, DT_RELA), parser_tag(parser, DT_RELASZ),
                              parser_tag(parser, DT_RELACOUNT));
    state->relocations[1] =
        read_relocation_table(parser, ELF_T_REL, parser_tag(parser, DT_REL), parser_tag(parser, DT_RELSZ),
                              parser_tag(parser, DT_RELCOUNT));
    state->relocations[2] = read_relocation_table(parser, plt_type, parser_tag(parser, DT_JMPREL),
                                                  parser_tag(parser, DT_PLTRELSZ), 0);
    state->relocations[2].in_plt = true;
    return !parser->elf->defect;
}

/* A GNU hash table with no definitions in it does not tell how many undefined symbols come before them. */
static uint64_t count_symbols(const SymbolParser *state) {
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

static void mark_uses(SymbolParser *state) {
    const Architecture *architecture = state->parser->elf->architecture;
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
static bool read_strings(SymbolParser *state, ElfTable table) {
    ElfParser *parser = state->parser;
    uint64_t furthest = 0;
    for (size_t i = 0; i < table.n; i++)
        furthest = MAX(furthest, TABLE_FIELD(table, i, Sym, st_name));

    uint64_t size = MIN(furthest + ELF_STRING_BYTES_MAX, parser_tag(parser, DT_STRSZ));
    if (size > ELF_TABLE_BYTES_MAX)
        return parser_reject(parser, ELF_OVERSIZED);
    state->strings = parser_bytes(parser, parser_tag(parser, DT_STRTAB), size);
    /* Cut back to the last NUL, so that any offset within is a whole string. */
    while (state->strings.size > 0 && state->strings.data[state->strings.size - 1] != '\0')
        state->strings.size--;
    return true;
}

static const char *string_at(SymbolParser *state, uint64_t offset) {
    if (offset < state->strings.size)
        return (const char *)state->strings.data + offset;
    return parser_string(state->parser, offset);
}

static GElf_Sym symbol_at(ElfTable table, size_t index) {
    if (table.is_wide)
        return ((const Elf64_Sym *)table.data)[index];
    const Elf32_Sym *narrow = (const Elf32_Sym *)table.data + index;
    return (GElf_Sym){narrow->st_name,  narrow->st_info,  narrow->st_other,
                      narrow->st_shndx, narrow->st_value, narrow->st_size};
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

static bool read_symbol_table(SymbolParser *state) {
    ElfParser *parser = state->parser;
    ElfSymbols *symbols = state->symbols;
    uint64_t count = count_symbols(state);
    if (count > ELF_SYMBOLS_MAX)
        return parser_reject(parser, count > parser->elf->size ? ELF_BAD_TABLES : ELF_OVERSIZED);

    ElfTable table = parser_table(parser, &parser->scratch, parser_tag(parser, DT_SYMTAB), count, ELF_T_SYM);
    symbols->has_version_table = parser_tag(parser, DT_VERSYM);
    ElfTable versions = {0};
    if (symbols->has_version_table)
        versions = parser_table(parser, &parser->scratch, parser_tag(parser, DT_VERSYM), count, ELF_T_HALF);
    if (parser->elf->defect || !read_strings(state, table))
        return false;

    symbols->table.items = arena_alloc(parser->arena, count, sizeof(ElfSymbol));
    for (size_t i = 0; i < table.n; i++) {
        GElf_Sym symbol = symbol_at(table, i);
        GElf_Versym version = versions.data ? ((const GElf_Versym *)versions.data)[i] : VER_NDX_GLOBAL;
        if (symbol.st_name >= state->strings.size)
            return parser_reject(parser, ELF_BAD_TABLES);
        symbols->table.items[symbols->table.n++] =
            plain_symbol(string_at(state, symbol.st_name), &symbol, version);
    }
    return true;
}

static void set_version(SymbolParser *state, unsigned index, ElfVersion version) {
    index &= VERSION_INDEX_MASK;
    while (state->symbols->versions.n <= index)
        VEC_PUSH(state->parser->arena, state->symbols->versions, (ElfVersion){0});
    state->symbols->versions.items[index] = version;
    if (++state->n_versions_read > VERSION_INDEX_MASK)
        parser_reject(state->parser, ELF_BAD_TABLES);
}

static Span read_version_table(ElfParser *parser, int64_t tag, int64_t count_tag, Elf_Type type) {
    uint64_t address = parser_tag(parser, tag);
    if (!address)
        return (Span){0};
    uint64_t count = MIN(parser_tag(parser, count_tag), VERSION_INDEX_MASK);
    uint64_t bytes =
        MIN(VERSION_TABLE_BYTES_MIN + count * VERSION_ENTRY_BYTES_MAX, parser_room(parser, address));
    ElfTable table = parser_table(parser, &parser->scratch, address, bytes, type);
    return (Span){table.data, table.size};
}

/* These records are the same in both classes. */
static bool copy_record(Span table, uint64_t offset, void *record, size_t size) {
    return span_holds(table, offset, size) && memcpy(record, table.data + offset, size);
}

static bool read_version_definitions(SymbolParser *state) {
    Span table = read_version_table(state->parser, DT_VERDEF, DT_VERDEFNUM, ELF_T_VDEF);
    state->symbols->defines_versions = table.data;

    GElf_Verdef entry = {.vd_next = 1};
    for (uint64_t at = 0; table.data && entry.vd_next && !state->parser->elf->defect; at += entry.vd_next) {
        GElf_Verdaux detail;
        if (!copy_record(table, at, &entry, sizeof(entry)) ||
            !copy_record(table, at + entry.vd_aux, &detail, sizeof(detail)))
            return parser_reject(state->parser, ELF_BAD_TABLES);
        set_version(
            state, entry.vd_ndx,
            (ElfVersion){.name = string_at(state, detail.vda_name), .base = entry.vd_flags & VER_FLG_BASE});
    }
    return !state->parser->elf->defect;
}

static bool read_versions_needed_from(SymbolParser *state, Span table, uint64_t at, const char *file) {
    for (GElf_Vernaux need = {.vna_next = 1}; need.vna_next; at += need.vna_next) {
        if (state->parser->elf->defect || !copy_record(table, at, &need, sizeof(need)))
            return parser_reject(state->parser, ELF_BAD_TABLES);
        set_version(
            state, need.vna_other,
            (ElfVersion){string_at(state, need.vna_name), file, .weak = need.vna_flags & VER_FLG_WEAK});
    }
    return true;
}

static bool read_version_needs(SymbolParser *state) {
    Span table = read_version_table(state->parser, DT_VERNEED, DT_VERNEEDNUM, ELF_T_VNEED);
    GElf_Verneed entry = {.vn_next = 1};
    for (uint64_t at = 0; table.data && entry.vn_next; at += entry.vn_next)
        if (!copy_record(table, at, &entry, sizeof(entry)) ||
            !read_versions_needed_from(state, table, at + entry.vn_aux, string_at(state, entry.vn_file)))
            return parser_reject(state->parser, ELF_BAD_TABLES);
    return !state->parser->elf->defect;
}

bool read_symbols(ElfParser *parser) {
    SymbolParser state = {.parser = parser, .symbols = &parser->elf->symbols};
    if (!read_hash_table(parser) || !read_relocations(&state) || !read_symbol_table(&state))
        return false;
    mark_uses(&state);
    return read_version_definitions(&state) && read_version_needs(&state);
}

const ElfVersion *elf_symbol_version(const ElfFile *elf, const ElfSymbol *symbol) {
    size_t index = symbol->version & VERSION_INDEX_MASK;
    const ElfVersion *version = index < elf->symbols.versions.n ? &elf->symbols.versions.items[index] : NULL;
    return version && version->name && !version->base ? version : NULL;
}
