/* The files are built from samples/. */
#include "formats/elf.h"

#include <fcntl.h>
#include <link.h>

#include "support.h"

#define TERABYTE (INT64_C(1) << 40)

enum {
    SAMPLE_BYTES_MAX = 1 << 20,
    FLIP_ROUNDS = 1000,
};

/* A private copy, which a test may change. */
static Span load(const char *name) {
    _cleanup_close_ int fd =
        open(arena_printf(arena, "%s/%s", SAMPLES_DIRECTORY, name), O_RDONLY | O_CLOEXEC);
    require(fd >= 0);
    unsigned char *data = arena_alloc(arena, SAMPLE_BYTES_MAX, 1);
    ssize_t size = read(fd, data, SAMPLE_BYTES_MAX);
    require(size > 0 && size < SAMPLE_BYTES_MAX);
    return (Span){data, (size_t)size};
}

static const ElfFile *parse(Span bytes) {
    Reader reader = reader_of_bytes(bytes);
    return elf_parse(arena, &reader, ELF_SYMBOLS);
}

static ssize_t read_with_hole(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    Reader start = reader_of_bytes(reader->bytes);
    reader_read(&start, offset, memset(buffer, 0, size), size);
    return (ssize_t)size;
}

static const ElfFile *parse_as_terabyte(Span bytes) {
    return elf_parse(arena, &(Reader){TERABYTE, .read = read_with_hole, .bytes = bytes}, ELF_SYMBOLS);
}

/* These three are for native samples. */
static ElfW(Ehdr) * header_of(Span bytes) {
    return (ElfW(Ehdr) *)bytes.data;
}

static ElfW(Phdr) * segment_of(Span bytes, unsigned type) {
    ElfW(Phdr) *segment = (ElfW(Phdr) *)(bytes.data + header_of(bytes)->e_phoff);
    while (segment->p_type != type)
        segment++;
    return segment;
}

static ElfW(Dyn) * tag_of(Span bytes, int tag) {
    ElfW(Dyn) *entry = (ElfW(Dyn) *)(bytes.data + segment_of(bytes, PT_DYNAMIC)->p_offset);
    for (; entry->d_tag != tag; entry++)
        require(entry->d_tag != DT_NULL);
    return entry;
}

/* Worked out apart from the parser, for any class and byte order. */
static uint64_t end_of_segments(Span bytes) {
    bool wide = bytes.data[EI_CLASS] == ELFCLASS64;
#define FIELD(base, Type, field)                                                                             \
    span_integer(bytes, (base) + (wide ? offsetof(Elf64_##Type, field) : offsetof(Elf32_##Type, field)),     \
                 wide ? sizeof((Elf64_##Type){0}.field) : sizeof((Elf32_##Type){0}.field),                   \
                 bytes.data[EI_DATA] == ELFDATA2MSB)
    uint64_t end = 0;
    uint64_t count = FIELD(0, Ehdr, e_phnum);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t at = FIELD(0, Ehdr, e_phoff) + i * FIELD(0, Ehdr, e_phentsize);
        uint64_t size = FIELD(at, Phdr, p_filesz);
        uint64_t offset = FIELD(at, Phdr, p_offset);
        if (FIELD(at, Phdr, p_type) == PT_LOAD && size > 0)
            end = MAX(end, offset + size);
    }
    return end;
}

static const ElfSymbol *symbol_of(const ElfFile *elf, const char *name) {
    size_t i = 0;
    while (i < elf->symbols.table.n && !streq(elf->symbols.table.items[i].name, name))
        i++;
    require(i < elf->symbols.table.n);
    return &elf->symbols.table.items[i];
}

/* The versions under which the hash table finds a name, with the default one marked as linkers do. */
static Strings versions_of(const ElfFile *elf, const char *name) {
    Strings versions = {0};
    ElfCursor cursor = {0};
    for (const ElfSymbol *symbol; (symbol = elf_next_symbol(elf, symbol_name(name), &cursor));) {
        const ElfVersion *version = elf_symbol_version(elf, symbol);
        assert_text(symbol->name, name);
        VEC_PUSH(arena, versions,
                 arena_printf(arena, "%s%s", symbol->version & VERSION_HIDDEN ? "@" : "@@",
                              version ? version->name : ""));
    }
    strings_sort_unique(&versions);
    return versions;
}

static void check_headers(const ElfFile *elf) {
    assert_int_equal(elf->defect, ELF_SOUND);
    assert_int_equal(elf->type, ET_DYN);
    assert_text(elf->soname, "libsample.so.2");
    assert_text(elf->runpath, "$ORIGIN/../lib:/opt/lib");
    assert_null(elf->rpath);
    require(elf->needs.n > 0);
    assert_text(elf->needs.items[0].name, "libbase.so.1");
    assert_int_equal(elf->flags_1, DF_1_NODELETE);
    assert_int_equal(elf->tls_size, 64);
    assert_false(elf->bind_now || elf->executable_stack || elf_is_program(elf));

    bool x86 = elf->machine == EM_X86_64 || elf->machine == EM_386;
    assert_text(elf->oldest_kernel, "3.2.7");
    assert_text(elf->forward_compatibility, "{\"branch\":535}");
    assert_int_equal(elf->isa_needed, x86 ? 4 : 0);
}

static void check_symbols(const ElfFile *elf) {
    assert_strings(versions_of(elf, "sample_call"), "@@SAMPLE_2|@SAMPLE_1");
    assert_true(elf_exports(elf, "sample_data") && elf_exports(elf, "sample_weak"));
    FOR_STRINGS (name, STRINGS("base_call", "old_call", "sample", ""))
        assert_false(elf_exports(elf, name));
    assert_int_equal(symbol_of(elf, "sample_data")->size, 12);
    assert_int_equal(symbol_of(elf, "sample_data")->type, STT_OBJECT);
    assert_true(elf->symbols.defines_versions && elf->symbols.own_tls_is_static);

    const ElfSymbol *optional = symbol_of(elf, "optional_data");
    assert_true(optional->weak && !optional->defined);
    assert_null(elf_symbol_version(elf, optional));
    assert_int_equal(symbol_of(elf, "base_table")->uses, USED_AT_LOAD);
    assert_int_equal(symbol_of(elf, "base_call")->uses, USED_LAZILY);

    const ElfVersion *needed = elf_symbol_version(elf, symbol_of(elf, "base_call"));
    require(needed);
    assert_text(needed->name, "BASE_1");
    assert_text(needed->file, "libbase.so.1");
}

/* The loader needs every byte of the segments, and none after them. */
static void check_cuts(Span bytes) {
    uint64_t end = end_of_segments(bytes);
    size_t n_symbols = parse(bytes)->symbols.table.n;
    for (size_t n = bytes.size; n-- > 0;) {
        _cleanup_(arena_done) Arena scratch = {0};
        Reader reader = reader_of_bytes(span_slice(bytes, 0, n));
        const ElfFile *elf = elf_parse(&scratch, &reader, ELF_SYMBOLS);
        ElfDefect defect = n < SELFMAG ? ELF_NOT_ELF : ELF_CUT_SHORT;
        if (elf->defect != (n < end ? defect : ELF_SOUND))
            fail_msg("defect %d at %zu bytes, where the segments end at %ju", elf->defect, n, (uintmax_t)end);
        assert_int_equal(elf->size, n);
        assert_int_equal(elf->symbols.table.n, n < end ? 0 : n_symbols);
    }
}

/* Whatever the parser hands out must be safe to use, since its callers check no further. */
static void check_usable(const ElfFile *elf) {
    assert_true(elf->defect != ELF_SOUND || elf->size_promised <= elf->size);
    assert_true(elf->defect == ELF_SOUND || elf->symbols.table.n == 0);
    assert_true(elf->symbols.hash.end_hashed <= elf->symbols.table.n);
    FOR_EACH (need, elf->needs)
        assert_true(strlen(need.name) < elf->size);
    FOR_EACH (symbol, elf->symbols.table) {
        const ElfVersion *version = elf_symbol_version(elf, &symbol);
        assert_true(!version || strlen(version->name) < elf->size);
        assert_true(!elf_exports(elf, symbol.name) || versions_of(elf, symbol.name).n > 0);
    }
}

static void check_flips(Span bytes) {
    Span loaded = span_slice(bytes, 0, end_of_segments(bytes));
    int n_sound = 0;
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        _cleanup_(arena_done) Arena scratch = {0};
        Reader reader = reader_of_bytes(flip_bytes(loaded));
        const ElfFile *elf = elf_parse(&scratch, &reader, ELF_SYMBOLS);
        check_usable(elf);
        n_sound += elf->defect == ELF_SOUND;
    }
    assert_in_range(n_sound, 1, FLIP_ROUNDS - 1);
}

static void check_library(const char *name, const char *architecture, bool gnu_hash) {
    Span bytes = load(name);
    const ElfFile *elf = parse(bytes);
    assert_text(elf_architecture_name(arena, elf), architecture);
    check_headers(elf);
    check_symbols(elf);
    assert_int_equal(elf->symbols.hash.gnu, gnu_hash);
    check_cuts(bytes);
    check_flips(bytes);
}

static void check_cross_library(const char *architecture, bool gnu_hash) {
    if (!HAS_CROSS_COMPILER)
        skip();
    check_library(arena_printf(arena, "%s.so", architecture), architecture, gnu_hash);
}

static void a_library_with_a_gnu_hash_table(void **state) {
    (void)state;
    check_library("gnu.so", own_architecture()->name, true);
}

static void a_library_with_a_sysv_hash_table(void **state) {
    (void)state;
    check_library("sysv.so", own_architecture()->name, false);
}

static void a_library_for_aarch64(void **state) {
    (void)state;
    check_cross_library("aarch64", true);
}

static void a_library_for_big_endian_powerpc(void **state) {
    (void)state;
    check_cross_library("ppc64", true);
}

static void a_library_for_armv7(void **state) {
    (void)state;
    check_cross_library("arm", false);
}

static void a_library_for_i386(void **state) {
    (void)state;
    check_cross_library("i386", true);
}

static void a_program(void **state) {
    (void)state;
    Span bytes = load("program");
    const ElfFile *elf = parse(bytes);
    assert_int_equal(elf->defect, ELF_SOUND);
    assert_true(elf_is_program(elf) && elf->bind_now && elf->executable_stack);
    assert_text(elf->interpreter, "/lib/ld-sample.so");
    assert_text(elf->rpath, "/old/lib");
    assert_null(elf->soname);
    if (elf->machine == EM_X86_64)
        assert_int_equal(symbol_of(elf, "base_table")->uses, USED_AS_COPY);
    check_cuts(bytes);
    check_flips(bytes);
}

static void headers_alone_leave_the_symbols_unread(void **state) {
    (void)state;
    Reader reader = reader_of_bytes(load("gnu.so"));
    const ElfFile *elf = elf_parse(arena, &reader, ELF_HEADERS);
    check_headers(elf);
    assert_int_equal(elf->symbols.table.n, 0);
}

static void a_runpath_hides_an_rpath(void **state) {
    (void)state;
    Span bytes = load("gnu.so");
    tag_of(bytes, DT_SONAME)->d_tag = DT_RPATH;
    assert_non_null(parse(bytes)->runpath);
    assert_null(parse(bytes)->rpath);
}

static void an_unknown_machine_is_still_read(void **state) {
    (void)state;
    Span bytes = load("gnu.so");
    header_of(bytes)->e_machine = 4242;
    const ElfFile *elf = parse(bytes);
    check_headers(elf);
    assert_true(ends_with(elf_architecture_name(arena, elf), "-endian ELF machine 4242"));
}

static void each_defect_has_its_name(void **state) {
    (void)state;
    const ElfFile *script = parse(BYTES("INPUT(libcuda.so.1)\n"));
    assert_int_equal(script->defect, ELF_NOT_ELF);
    assert_true(span_starts_with(script->head, "INPUT("));

    Span bytes = load("gnu.so");
    tag_of(bytes, DT_NEEDED)->d_un.d_val = 1 << 30;
    assert_int_equal(parse(bytes)->defect, ELF_BAD_TABLES);
    header_of(bytes)->e_phentsize++;
    assert_int_equal(parse(bytes)->defect, ELF_BAD_HEADER);
    header_of(bytes)->e_phnum = 0;
    assert_int_equal(parse(bytes)->defect, ELF_NO_SEGMENTS);
}

static void a_sysv_chain_in_a_circle_ends(void **state) {
    (void)state;
    Span bytes = load("sysv.so");
    /* The table is in the first segment, where addresses equal offsets. */
    uint32_t *table = (uint32_t *)(bytes.data + tag_of(bytes, DT_HASH)->d_un.d_ptr);
    for (uint32_t i = 0; i < table[0] + table[1]; i++)
        table[2 + i] = 1;
    const ElfFile *elf = parse(bytes);
    assert_int_equal(elf->defect, ELF_SOUND);
    assert_false(elf_exports(elf, "absent"));
}

static void a_sparse_terabyte_is_read_like_any_file(void **state) {
    (void)state;
    const ElfFile *elf = parse_as_terabyte(load("gnu.so"));
    assert_true(elf->size == TERABYTE);
    check_headers(elf);
    check_symbols(elf);
}

static void a_sparse_file_cannot_choose_our_allocations(void **state) {
    (void)state;
    Span bytes = load("sysv.so");
    ElfW(Phdr) *first = segment_of(bytes, PT_LOAD);
    first->p_filesz = first->p_memsz = UINT32_MAX;
    tag_of(bytes, DT_STRSZ)->d_un.d_val = UINT32_MAX;
    check_symbols(parse_as_terabyte(bytes));

    tag_of(bytes, DT_PLTRELSZ)->d_un.d_val = INT32_MAX;
    assert_int_equal(parse_as_terabyte(bytes)->defect, ELF_OVERSIZED);
}

static void billions_of_sections_are_never_looked_at(void **state) {
    (void)state;
    Span bytes = load("gnu.so");
    /* With no count in the header, the first section's size is the count. */
    header_of(bytes)->e_shnum = 0;
    ((ElfW(Shdr) *)(bytes.data + header_of(bytes)->e_shoff))->sh_size = 4000000000U;
    check_symbols(parse_as_terabyte(bytes));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_library_with_a_gnu_hash_table),
        TEST(a_library_with_a_sysv_hash_table),
        TEST(a_library_for_aarch64),
        TEST(a_library_for_big_endian_powerpc),
        TEST(a_library_for_armv7),
        TEST(a_library_for_i386),
        TEST(a_program),
        TEST(headers_alone_leave_the_symbols_unread),
        TEST(a_runpath_hides_an_rpath),
        TEST(an_unknown_machine_is_still_read),
        TEST(each_defect_has_its_name),
        TEST(a_sysv_chain_in_a_circle_ends),
        TEST(a_sparse_terabyte_is_read_like_any_file),
        TEST(a_sparse_file_cannot_choose_our_allocations),
        TEST(billions_of_sections_are_never_looked_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
