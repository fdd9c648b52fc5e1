#include "formats/elf-excerpt.h"

#include "base/json.h"
#include "formats/elf-parser.h"

enum {
    LINE_BYTES_MAX = 16 << 20,
    LINE_VALUES_MAX = 256 << 10,
};

/* The bytes of one symbol, little-endian. They are stored byte by byte across all symbols, since like bytes
 * side by side compress to a third. */
enum {
    AT_NAME = 0,
    AT_SIZE = 4,
    AT_VERSION = 8,
    AT_TYPE = 10,
    AT_USES = 11,
    AT_TRAITS = 12,
    SYMBOL_BYTES = 13,
};

enum {
    IS_DEFINED = 1 << 0,
    IS_EXPORTED = 1 << 1,
    IS_WEAK = 1 << 2,
    IS_LOCAL = 1 << 3,
    IS_HASHED = 1 << 4, /* a search for its name finds it */
};

static const char *const defect_names[] = {
    [ELF_SOUND] = "none",          [ELF_NOT_ELF] = "not-elf",         [ELF_BAD_HEADER] = "bad-header",
    [ELF_CUT_SHORT] = "cut-short", [ELF_NO_SEGMENTS] = "no-segments", [ELF_BAD_TABLES] = "bad-tables",
    [ELF_OVERSIZED] = "oversized",
};

typedef enum FieldType {
    FIELD_NUMBER, /* of 64 bits */
    FIELD_FLAG,
    FIELD_TEXT,
} FieldType;

#define FIELD(type, name)                                                                                    \
    { type, #name, offsetof(ElfFile, name) }

/* The names are part of the format. */
static const struct {
    FieldType type;
    const char *name;
    size_t offset;
} fields[] = {
    FIELD(FIELD_NUMBER, size),
    FIELD(FIELD_NUMBER, size_promised),
    FIELD(FIELD_FLAG, cut_in_segment),
    FIELD(FIELD_TEXT, interpreter),
    FIELD(FIELD_FLAG, executable_stack),
    FIELD(FIELD_NUMBER, tls_size),
    FIELD(FIELD_TEXT, oldest_kernel),
    FIELD(FIELD_TEXT, forward_compatibility),
    FIELD(FIELD_FLAG, dynamic),
    FIELD(FIELD_TEXT, soname),
    FIELD(FIELD_TEXT, rpath),
    FIELD(FIELD_TEXT, runpath),
    FIELD(FIELD_NUMBER, flags_1),
    FIELD(FIELD_FLAG, bind_now),
    FIELD(FIELD_FLAG, has_debug_entry),
};

static json_object *new_line(const ElfFile *elf) {
    json_object *line = json_object_new_object();
    json_set_string(line, "defect", defect_names[elf->defect]);
    return line;
}

/* With room for `size` bytes after the line. */
static Span join_line(Arena *arena, json_object *line, size_t size, unsigned char **ret_rest) {
    const char *text = json_format(line);
    size_t length = strlen(text) + 1;
    unsigned char *bytes = arena_alloc(arena, length + size + 1, 1);
    *(unsigned char *)mempcpy(bytes, text, length - 1) = '\n';
    *ret_rest = bytes + length;
    return (Span){bytes, length + size};
}

/* Leaves the rest in `bytes`. NULL unless the line names a defect. */
static json_object *take_line(Span *bytes, ElfDefect *ret_defect) {
    Span rest = span_after(*bytes, "\n");
    const char *text = (const char *)bytes->data;
    size_t length = bytes->size - rest.size;
    if (!rest.data || length > LINE_BYTES_MAX)
        return NULL;
    _cleanup_(json_putp) json_object *line = json_parse_capped(text, length - 1, LINE_VALUES_MAX);
    *bytes = rest;
    FOR_ROWS (name, defect_names) {
        *ret_defect = (ElfDefect)(name - defect_names);
        if (json_member_is(line, "defect", *name))
            return json_object_get(line);
    }
    return NULL;
}

Span elf_pack_headers(Arena *arena, const ElfFile *elf) {
    _cleanup_(json_putp) json_object *line = new_line(elf);
    FOR_ROWS (field, fields) {
        const void *value = (const char *)elf + field->offset;
        if (field->type == FIELD_NUMBER)
            json_set_integer(line, field->name, *(const int64_t *)value);
        else if (field->type == FIELD_FLAG)
            json_set_boolean(line, field->name, *(const bool *)value);
        else
            json_set_string(line, field->name, *(const char *const *)value);
    }
    json_set_integer(line, "isa_needed", elf->isa_needed);
    json_object *needs = json_set_array(line, "needs");
    FOR_EACH (need, elf->needs) {
        json_object *element = json_append_object(needs);
        json_set_string(element, "name", need.name);
        json_set_integer(element, "tag", need.tag);
    }

    /* Code may follow an ELF header at once. Of another file, the start tells what it is. */
    size_t size = elf->defect == ELF_NOT_ELF ? elf->head.size : MIN(elf->head.size, sizeof(Elf64_Ehdr));
    unsigned char *head = NULL;
    Span bytes = join_line(arena, line, size, &head);
    if (size > 0)
        memcpy(head, elf->head.data, size);
    return bytes;
}

const ElfFile *elf_unpack_headers(Arena *arena, Span bytes) {
    ElfFile *elf = ARENA_NEW(arena, ElfFile, ELF_HEADERS);
    _cleanup_(json_putp) json_object *line = take_line(&bytes, &elf->defect);
    elf->head = bytes;
    ElfDefect of_head = elf_identify(elf);
    if (!line || (of_head && of_head != elf->defect))
        return NULL;

    FOR_ROWS (field, fields) {
        void *value = (char *)elf + field->offset;
        if (field->type == FIELD_NUMBER)
            *(int64_t *)value = json_member_integer(line, field->name);
        else if (field->type == FIELD_FLAG)
            *(bool *)value = json_member_is_true(line, field->name);
        else
            *(const char **)value = json_member_bytes(arena, line, field->name);
    }
    elf->isa_needed = (uint32_t)json_member_integer(line, "isa_needed");
    FOR_JSON (need, json_member(line, "needs"))
        VEC_PUSH(arena, elf->needs,
                 (ElfNeed){json_member_bytes(arena, need.value, "name") ?: "",
                           json_member_integer(need.value, "tag")});
    return elf;
}

static bool is_hashed(const ElfFile *elf, const ElfSymbol *wanted) {
    SymbolName name = symbol_name(wanted->name);
    ElfCursor cursor = {0};
    for (const ElfSymbol *symbol; (symbol = elf_next_symbol(elf, name, &cursor));)
        if (symbol == wanted)
            return true;
    return false;
}

/* The part of the string table in which the names lie. */
static Span names_of(const ElfSymbols *symbols) {
    if (symbols->table.n == 0)
        return span_of_text("");
    const char *first = symbols->table.items[0].name;
    const char *last = first;
    FOR_EACH (symbol, symbols->table) {
        first = MIN(first, symbol.name);
        last = MAX(last, symbol.name);
    }
    return (Span){(const unsigned char *)first, (size_t)(last - first) + strlen(last) + 1};
}

/* `column` is the symbol's first byte, and each further one lies `n` on. */
static void put(unsigned char *column, size_t n, size_t at, size_t width, uint32_t value) {
    for (size_t i = 0; i < width; i++)
        column[(at + i) * n] = (unsigned char)(value >> 8 * i);
}

static uint32_t get(const unsigned char *column, size_t n, size_t at, size_t width) {
    uint32_t value = 0;
    for (size_t i = 0; i < width; i++)
        value |= (uint32_t)column[(at + i) * n] << 8 * i;
    return value;
}

static void pack_symbol(const ElfFile *elf, const ElfSymbol *symbol, Span names, unsigned char *column) {
    size_t n = elf->symbols.table.n;
    put(column, n, AT_NAME, 4, (uint32_t)(symbol->name - (const char *)names.data));
    put(column, n, AT_SIZE, 4, symbol->type == STT_FUNC ? 0 : symbol->size);
    put(column, n, AT_VERSION, 2, symbol->version);
    put(column, n, AT_TYPE, 1, symbol->type);
    put(column, n, AT_USES, 1, symbol->uses);
    put(column, n, AT_TRAITS, 1,
        (symbol->defined ? IS_DEFINED : 0) | (symbol->exported ? IS_EXPORTED : 0) |
            (symbol->weak ? IS_WEAK : 0) | (symbol->local ? IS_LOCAL : 0) |
            (is_hashed(elf, symbol) ? IS_HASHED : 0));
}

Span elf_pack_symbols(Arena *arena, const ElfFile *elf) {
    const ElfSymbols *symbols = &elf->symbols;
    _cleanup_(json_putp) json_object *line = new_line(elf);
    json_set_integer(line, "count", (int64_t)symbols->table.n);
    json_set_boolean(line, "has_version_table", symbols->has_version_table);
    json_set_boolean(line, "defines_versions", symbols->defines_versions);
    json_set_boolean(line, "own_tls_is_static", symbols->own_tls_is_static);
    json_object *versions = json_set_array(line, "versions");
    FOR_EACH (version, symbols->versions) {
        json_object *element = json_append_object(versions);
        json_set_string(element, "name", version.name);
        json_set_string(element, "file", version.file);
        json_set_boolean(element, "weak", version.weak);
        json_set_boolean(element, "base", version.base);
    }

    Span names = names_of(symbols);
    unsigned char *rest = NULL;
    Span bytes = join_line(arena, line, symbols->table.n * SYMBOL_BYTES + names.size, &rest);
    for (size_t i = 0; i < symbols->table.n; i++) {
        prefetch_name(symbols, i);
        pack_symbol(elf, &symbols->table.items[i], names, rest + i);
    }
    memcpy(rest + symbols->table.n * SYMBOL_BYTES, names.data, names.size);
    return bytes;
}

static bool unpack_table(Arena *arena, Span bytes, size_t n, ElfSymbols *symbols) {
    Span names = span_from(bytes, n * SYMBOL_BYTES);
    if (names.size == 0 || names.data[names.size - 1] != '\0')
        return n == 0;
    _cleanup_(arena_done) Arena scratch = {0};
    bool *hashed = arena_alloc(&scratch, n, sizeof(bool));
    symbols->table.items = arena_alloc(arena, n, sizeof(ElfSymbol));
    for (size_t i = 0; i < n; i++) {
        const unsigned char *column = bytes.data + i;
        uint32_t name = get(column, n, AT_NAME, 4);
        uint32_t traits = get(column, n, AT_TRAITS, 1);
        if (name >= names.size)
            return false;
        hashed[i] = traits & IS_HASHED;
        symbols->table.items[symbols->table.n++] = (ElfSymbol){
            .name = (const char *)names.data + name,
            .size = get(column, n, AT_SIZE, 4),
            .version = (uint16_t)get(column, n, AT_VERSION, 2),
            .type = (uint8_t)get(column, n, AT_TYPE, 1),
            .uses = (uint8_t)get(column, n, AT_USES, 1),
            .defined = traits & IS_DEFINED,
            .exported = traits & IS_EXPORTED,
            .weak = traits & IS_WEAK,
            .local = traits & IS_LOCAL,
        };
    }
    make_hash_table(arena, symbols, hashed);
    return true;
}

const ElfFile *elf_unpack_symbols(Arena *arena, const ElfFile *headers, Span bytes) {
    ElfFile *elf = arena_copy(arena, headers, sizeof(ElfFile));
    _cleanup_(json_putp) json_object *line = take_line(&bytes, &elf->defect);
    uint64_t n = (uint64_t)json_member_integer(line, "count");
    if (!line || n > ELF_SYMBOLS_MAX || (headers->defect && headers->defect != elf->defect))
        return NULL;

    ElfSymbols *symbols = &elf->symbols;
    elf->depth = ELF_SYMBOLS;
    symbols->has_version_table = json_member_is_true(line, "has_version_table");
    symbols->defines_versions = json_member_is_true(line, "defines_versions");
    symbols->own_tls_is_static = json_member_is_true(line, "own_tls_is_static");
    FOR_JSON (element, json_member(line, "versions")) {
        ElfVersion version = {
            json_member_bytes(arena, element.value, "name"), json_member_bytes(arena, element.value, "file"),
            json_member_is_true(element.value, "weak"), json_member_is_true(element.value, "base")};
        /* Only an index that the file does not use has no name. */
        if (version.file && !version.name)
            return NULL;
        VEC_PUSH(arena, symbols->versions, version);
    }
    return unpack_table(arena, bytes, n, symbols) ? elf : NULL;
}
