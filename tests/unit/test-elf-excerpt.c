/* An excerpt has to stand for its file: for the samples, and for the real libraries that this test runs with.
 */
#include "formats/elf-excerpt.h"

#include <glob.h>
#include <link.h>

#include "support.h"

enum {
    FILE_BYTES_MAX = 64 << 20,
    FLIP_ROUNDS = 500,
};

static Span load(const char *path) {
    _cleanup_(host_closep) Host *host = NULL;
    Span bytes = {0};
    require(host_new(arena, &(HostOptions){.root = "/"}, &host) == 0);
    require(host_read(host, path, FILE_BYTES_MAX, &bytes) == 0);
    return bytes;
}

static const ElfFile *parse(Span bytes, ElfDepth depth) {
    Reader reader = reader_of_bytes(bytes);
    return elf_parse(arena, &reader, depth);
}

#define assert_same_number(field) assert_int_equal(a->field, b->field)
#define assert_same_text(field) assert_text(a->field, b->field)

static void assert_same_headers(const ElfFile *a, const ElfFile *b) {
    assert_same_number(depth);
    assert_same_number(defect);
    assert_same_number(size);
    assert_same_number(size_promised);
    assert_same_number(cut_in_segment);
    assert_same_number(elf_class);
    assert_same_number(byte_order);
    assert_same_number(type);
    assert_same_number(machine);
    assert_ptr_equal(a->architecture, b->architecture);
    assert_same_text(interpreter);
    assert_same_number(executable_stack);
    assert_same_number(tls_size);
    assert_same_number(isa_needed);
    assert_same_text(oldest_kernel);
    assert_same_text(forward_compatibility);
    assert_same_number(dynamic);
    assert_same_text(soname);
    assert_same_text(rpath);
    assert_same_text(runpath);
    assert_same_number(flags_1);
    assert_same_number(bind_now);
    assert_same_number(has_debug_entry);
    assert_same_number(needs.n);
    for (size_t i = 0; i < a->needs.n; i++) {
        assert_same_text(needs.items[i].name);
        assert_same_number(needs.items[i].tag);
    }
}

static void assert_same_symbol(const ElfSymbol *a, const ElfSymbol *b) {
    assert_same_text(name);
    if (a->type != STT_FUNC)
        assert_same_number(size);
    assert_same_number(version);
    assert_same_number(type);
    assert_same_number(uses);
    assert_same_number(defined);
    assert_same_number(exported);
    assert_same_number(weak);
    assert_same_number(local);
}

/* The places in the table of what a search for the name finds. No verdict rests on their order. */
static const char *found_by(const ElfFile *elf, const char *name) {
    Strings places = {0};
    ElfCursor cursor = {0};
    for (const ElfSymbol *symbol; (symbol = elf_next_symbol(elf, symbol_name(name), &cursor));)
        VEC_PUSH(arena, places, arena_printf(arena, "%td", symbol - elf->symbols.table.items));
    strings_sort_unique(&places);
    return strings_join(arena, places, " ");
}

static void assert_same_symbols(const ElfFile *a, const ElfFile *b) {
    assert_same_number(symbols.has_version_table);
    assert_same_number(symbols.defines_versions);
    assert_same_number(symbols.own_tls_is_static);
    assert_same_number(symbols.versions.n);
    for (size_t i = 0; i < a->symbols.versions.n; i++) {
        assert_same_text(symbols.versions.items[i].name);
        assert_same_text(symbols.versions.items[i].file);
        assert_same_number(symbols.versions.items[i].weak);
        assert_same_number(symbols.versions.items[i].base);
    }
    assert_same_number(symbols.table.n);
    for (size_t i = 0; i < a->symbols.table.n; i++) {
        const ElfSymbol *symbol = &a->symbols.table.items[i];
        assert_same_symbol(symbol, &b->symbols.table.items[i]);
        assert_text(found_by(b, symbol->name), found_by(a, symbol->name));
    }
    assert_text(found_by(b, "absent"), "");
}

static void check_round_trip(Span bytes) {
    const ElfFile *headers = parse(bytes, ELF_HEADERS);
    const ElfFile *whole = parse(bytes, ELF_SYMBOLS);
    const ElfFile *unpacked = elf_unpack_headers(arena, elf_pack_headers(arena, headers));
    require(unpacked);
    assert_same_headers(headers, unpacked);
    unpacked = elf_unpack_symbols(arena, unpacked, elf_pack_symbols(arena, whole));
    require(unpacked);
    assert_same_headers(whole, unpacked);
    assert_same_symbols(whole, unpacked);
}

static int add_path(struct dl_phdr_info *object, size_t size, void *paths) {
    (void)size;
    if (*object->dlpi_name == '/')
        strings_add(arena, paths, object->dlpi_name);
    return 0;
}

static void real_libraries_come_back_as_they_were(void **state) {
    (void)state;
    Strings paths = {0};
    dl_iterate_phdr(add_path, &paths);
    assert_true(paths.n >= 2);
    FOR_EACH (path, paths)
        check_round_trip(load(path));
}

static void so_do_those_of_other_machines(void **state) {
    (void)state;
    glob_t files;
    require(glob(SAMPLES_DIRECTORY "/*.so", 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_round_trip(load(files.gl_pathv[i]));
    globfree(&files);
    check_round_trip(load(SAMPLES_DIRECTORY "/program"));
}

static void so_does_a_file_that_is_cut_or_no_library(void **state) {
    (void)state;
    Span sample = load(SAMPLES_DIRECTORY "/gnu.so");
    for (size_t size = 0; size < sample.size; size += 1 + size / 16)
        check_round_trip((Span){sample.data, size});
    check_round_trip(BYTES("INPUT(libcuda.so.1)\n"));
}

static void search_all(const ElfFile *elf) {
    for (size_t i = 0; elf && i < elf->symbols.table.n; i++) {
        elf_symbol_version(elf, &elf->symbols.table.items[i]);
        found_by(elf, elf->symbols.table.items[i].name);
    }
}

static void an_excerpt_that_is_cut_or_damaged_is_refused_or_usable(void **state) {
    (void)state;
    const ElfFile *elf = parse(load(SAMPLES_DIRECTORY "/gnu.so"), ELF_SYMBOLS);
    Span headers = elf_pack_headers(arena, elf);
    Span symbols = elf_pack_symbols(arena, elf);
    for (size_t size = 0; size < headers.size; size++)
        assert_null(elf_unpack_headers(arena, cut_bytes(headers, size)));
    const ElfFile *unpacked = elf_unpack_headers(arena, headers);
    for (size_t size = 0; size < symbols.size; size++)
        assert_null(elf_unpack_symbols(arena, unpacked, cut_bytes(symbols, size)));

    unsigned char *both = arena_alloc(arena, headers.size + symbols.size, 1);
    memcpy(mempcpy(both, headers.data, headers.size), symbols.data, symbols.size);
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        Span damaged = flip_bytes((Span){both, headers.size + symbols.size});
        unpacked = elf_unpack_headers(arena, span_slice(damaged, 0, headers.size));
        if (unpacked)
            search_all(elf_unpack_symbols(arena, unpacked, span_from(damaged, headers.size)));
    }
}

static void a_needed_version_without_a_name_is_refused(void **state) {
    (void)state;
    ElfFile elf = *parse(load(SAMPLES_DIRECTORY "/gnu.so"), ELF_SYMBOLS);
    VEC_PUSH(arena, elf.symbols.versions, (ElfVersion){.name = "GLIBC_2.2.5", .file = "libc.so.6"});
    const ElfFile *headers = elf_unpack_headers(arena, elf_pack_headers(arena, &elf));
    assert_non_null(elf_unpack_symbols(arena, headers, elf_pack_symbols(arena, &elf)));
    VEC_LAST(elf.symbols.versions).name = NULL;
    assert_null(elf_unpack_symbols(arena, headers, elf_pack_symbols(arena, &elf)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(real_libraries_come_back_as_they_were),
        TEST(so_do_those_of_other_machines),
        TEST(so_does_a_file_that_is_cut_or_no_library),
        TEST(an_excerpt_that_is_cut_or_damaged_is_refused_or_usable),
        TEST(a_needed_version_without_a_name_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
