#include "composed.h"
#include "crossos/binary.h"

enum {
    HEADER = 0x80,
    OPTIONAL = HEADER + 24,
    /* Offsets in the file. All lie in its one section. */
    SECTION = 0x200,
    IMPORTS = SECTION,
    PROCEDURES = 0x240,
    DELAYED = 0x260,
    NAMES = 0x2a0,
    DOTNET = 0x2e0,
    EXPORTS = 0x300,
    END = 0x380,
    TO_ADDRESS = 0x1000 - SECTION,

    FLIP_ROUNDS = 3000,
};

static void put_address(Composed *file, size_t offset, size_t target) {
    put_at(file, offset, 4, target + TO_ADDRESS);
}

static size_t directory(size_t width, size_t index) {
    return OPTIONAL + (width == 8 ? 112 : 96) + 8 * index;
}

static void put_headers(Composed *file, size_t width) {
    size_t sections = directory(width, 16);
    put_text_at(file, 0, "MZ");
    put_at(file, 0x3c, 4, HEADER);
    put_text_at(file, HEADER, "PE");
    put_at(file, HEADER + 4, 2, width == 8 ? 0x8664 : 0x14c);
    put_at(file, HEADER + 6, 2, 1);
    put_at(file, HEADER + 20, 2, sections - OPTIONAL);
    put_at(file, HEADER + 22, 2, 0x2002);
    put_at(file, OPTIONAL, 2, width == 8 ? 0x20b : 0x10b);
    put_at(file, directory(width, 0) - 4, 4, 16);
    put_address(file, sections + 12, SECTION);
    put_at(file, sections + 16, 4, END - SECTION);
    put_at(file, sections + 20, 4, SECTION);
}

static void put_imports(Composed *file, size_t width) {
    put_address(file, directory(width, 1), IMPORTS);
    put_address(file, IMPORTS, PROCEDURES);
    put_address(file, IMPORTS + 12, NAMES);
    put_text_at(file, NAMES, "nvcuda.dll");
    put_at(file, PROCEDURES, width, (width == 8 ? UINT64_C(1) << 63 : UINT64_C(1) << 31) | 7);
    put_address(file, PROCEDURES + width, NAMES + 16);
    put_text_at(file, NAMES + 18, "cuInit");

    put_address(file, directory(width, 13), DELAYED);
    put_at(file, DELAYED, 4, 1);
    put_address(file, DELAYED + 4, NAMES + 32);
    put_text_at(file, NAMES + 32, "later.dll");
}

static void put_exports(Composed *file, size_t width) {
    put_address(file, directory(width, 0), EXPORTS);
    put_at(file, directory(width, 0) + 4, 4, END - EXPORTS);
    put_at(file, EXPORTS + 24, 4, 2);
    put_address(file, EXPORTS + 32, EXPORTS + 40);
    put_address(file, EXPORTS + 40, EXPORTS + 48);
    put_address(file, EXPORTS + 44, EXPORTS + 64);
    put_text_at(file, EXPORTS + 48, "second");
    put_text_at(file, EXPORTS + 64, "first");
}

static Composed sample(size_t width) {
    Composed file = {.size = END};
    put_headers(&file, width);
    put_imports(&file, width);
    put_exports(&file, width);
    return file;
}

static const Binary *parse(Span bytes) {
    Reader reader = reader_of_bytes(bytes);
    return binary_parse(arena, &reader);
}

static const Slice *sound_slice(const Composed *file) {
    const Binary *binary = parse(composed_bytes(file));
    require(binary->defect == BINARY_SOUND && binary->slices.n == 1);
    return binary->slices.items;
}

static void imports_and_exports_of_each_width(void **state) {
    (void)state;
    for (size_t width = 4; width <= 8; width += 4) {
        Composed file = sample(width);
        const Slice *slice = sound_slice(&file);
        assert_text(slice->processor, width == 8 ? "x86_64" : "i386");
        require(slice->kind == SLICE_LIBRARY && slice->imports.n == 2);
        assert_text(slice->imports.items[0].name, "nvcuda.dll");
        assert_strings(slice->imports.items[0].procedures, "cuInit");
        assert_text(slice->imports.items[1].name, "later.dll");
        assert_int_equal(slice->imports.items[1].kind, IMPORT_DELAYED);
        assert_true(slice->exports_known && slice_exports(slice, "first") && slice_exports(slice, "second"));
        assert_false(slice_exports(slice, "First"));
    }
}

static void a_name_outside_the_directory_leaves_the_exports_unknown(void **state) {
    (void)state;
    Composed file = sample(8);
    put_address(&file, EXPORTS + 44, NAMES);
    assert_false(sound_slice(&file)->exports_known);
}

static void a_dotnet_assembly_has_a_processor_only_if_it_asks_for_one(void **state) {
    (void)state;
    Composed file = sample(4);
    put_address(&file, directory(4, 14), DOTNET);
    put_at(&file, DOTNET + 16, 4, 1);
    assert_null(sound_slice(&file)->processor);
    put_at(&file, DOTNET + 16, 4, 3);
    assert_text(sound_slice(&file)->processor, "i386");
}

static void every_cut_is_noticed(void **state) {
    (void)state;
    for (size_t width = 4; width <= 8; width += 4) {
        Composed file = sample(width);
        for (size_t size = 0; size < file.size; size++) {
            const Binary *binary = parse(cut_bytes(composed_bytes(&file), size));
            assert_true(size < OPTIONAL ? binary->platform == PLATFORM_NONE
                                        : binary->defect == BINARY_CUT_SHORT);
        }
    }
}

static void damage_leaves_every_name_readable(void **state) {
    (void)state;
    Composed file = sample(8);
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        const Binary *binary = parse(flip_bytes(composed_bytes(&file)));
        FOR_EACH (slice, binary->slices) {
            FOR_EACH (import, slice.imports)
                assert_true(strlen(import.name) < file.size);
            FOR_EACH (name, slice.exports)
                assert_true(slice_exports(&slice, name));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(imports_and_exports_of_each_width),
        TEST(a_name_outside_the_directory_leaves_the_exports_unknown),
        TEST(a_dotnet_assembly_has_a_processor_only_if_it_asks_for_one),
        TEST(every_cut_is_noticed),
        TEST(damage_leaves_every_name_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
