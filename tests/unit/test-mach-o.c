#include "composed.h"
#include "crossos/binary.h"

#define X86_64 0x01000007
#define ARM64 0x0100000c
#define I386 7
#define PPC 18

enum {
    SLICE_BYTES = 512,
    COMMAND_BYTES = 48,
    FLIP_ROUNDS = 3000,
};

static const struct {
    uint32_t type;
    const char *text;
} commands[] = {
    {0x0d, "@rpath/libself.dylib"}, {0x0c, "@rpath/libneeded.dylib"},    {0x80000018, "/opt/libweak.dylib"},
    {0x8000001f, "libpart.dylib"},  {0x8000001c, "@loader_path/../lib"},
};

static void put_slice(Composed *file, size_t start, uint32_t processor) {
    size_t width = processor >> 24 ? 8 : 4;
    size_t count = ARRAY_SIZE(commands) + 2;
    file->big_endian = processor == PPC;
    put_at(file, start, 4, width == 8 ? 0xfeedfacf : 0xfeedface);
    put_at(file, start + 4, 4, processor);
    put_at(file, start + 12, 4, 6);
    put_at(file, start + 16, 4, count);
    put_at(file, start + 20, 4, count * COMMAND_BYTES + 24);

    size_t at = start + 24 + width;
    FOR_ROWS (command, commands) {
        put_at(file, at, 4, command->type);
        put_at(file, at + 4, 4, COMMAND_BYTES);
        put_at(file, at + 8, 4, 24);
        put_text_at(file, at + 24, command->text);
        at += COMMAND_BYTES;
    }
    put_at(file, at, 4, 0x32);
    put_at(file, at + 4, 4, COMMAND_BYTES);
    put_at(file, at + 16, 4, 14 << 16 | 2 << 8);
    at += COMMAND_BYTES;
    put_at(file, at, 4, width == 8 ? 0x19 : 0x01);
    put_at(file, at + 4, 4, COMMAND_BYTES + 24);
    put_at(file, at + 24 + 3 * width, width, SLICE_BYTES);
    file->size = start + SLICE_BYTES;
}

static Span thin(uint32_t processor) {
    Composed file = {0};
    put_slice(&file, 0, processor);
    return composed_bytes(&file);
}

static Span fat(size_t width) {
    static const uint32_t processors[] = {X86_64, ARM64};
    Composed file = {.big_endian = true};
    put_at(&file, 0, 4, width == 8 ? 0xcafebabf : 0xcafebabe);
    put_at(&file, 4, 4, ARRAY_SIZE(processors));
    for (size_t i = 0; i < ARRAY_SIZE(processors); i++) {
        size_t at = 8 + i * (width == 8 ? 32 : 20);
        file.big_endian = true;
        put_at(&file, at, 4, processors[i]);
        put_at(&file, at + 8, width, 128 + i * SLICE_BYTES);
        put_at(&file, at + 8 + width, width, SLICE_BYTES);
        put_slice(&file, 128 + i * SLICE_BYTES, processors[i]);
    }
    return composed_bytes(&file);
}

static const Binary *parse(Span bytes) {
    Reader reader = reader_of_bytes(bytes);
    return binary_parse(arena, &reader);
}

static void assert_sample(Span bytes, const char *title) {
    const Binary *binary = parse(bytes);
    assert_int_equal(binary->defect, BINARY_SOUND);
    assert_text(binary_title(arena, binary), title);
    FOR_EACH (slice, binary->slices) {
        Strings imports = {0};
        FOR_EACH (import, slice.imports)
            VEC_PUSH(arena, imports,
                     arena_printf(arena, "%s%s", import.name, import.kind == IMPORT_WEAK ? "?" : ""));
        assert_strings(imports, "@rpath/libneeded.dylib|/opt/libweak.dylib?|libpart.dylib");
        assert_strings(slice.run_paths, "@loader_path/../lib");
        assert_text(slice.install_name, "@rpath/libself.dylib");
        assert_int_equal(slice.sdk_major, 14);
    }
}

static void thin_and_fat_files_of_each_width(void **state) {
    (void)state;
    assert_sample(thin(ARM64), "a macOS library for arm64");
    assert_sample(thin(I386), "a macOS library for i386");
    assert_sample(thin(PPC), "a macOS library for ppc");
    assert_sample(fat(4), "a macOS library for x86_64 and arm64");
    assert_sample(fat(8), "a macOS library for x86_64 and arm64");
}

static void a_java_class_is_no_fat_file(void **state) {
    (void)state;
    assert_int_equal(parse(BYTES("\xca\xfe\xba\xbe\0\0\0\x34\0\x10"))->platform, PLATFORM_NONE);
    assert_int_equal(parse(BYTES("\xca\xfe\xba\xbe\0\x03\0\x2d\0\x10"))->platform, PLATFORM_NONE);
}

static void every_cut_is_noticed(void **state) {
    (void)state;
    Span samples[] = {thin(X86_64), thin(I386), fat(4), fat(8)};
    FOR_ROWS (sample, samples) {
        for (size_t size = 0; size < sample->size; size++) {
            const Binary *binary = parse(cut_bytes(*sample, size));
            assert_true(size < 8 ? binary->platform == PLATFORM_NONE : binary->defect == BINARY_CUT_SHORT);
        }
    }
}

static void a_command_without_a_size_ends_the_parse(void **state) {
    (void)state;
    Composed file = {0};
    put_slice(&file, 0, ARM64);
    put_at(&file, 16, 4, UINT32_MAX);
    put_at(&file, 32 + 4, 4, 0);
    assert_int_equal(parse(composed_bytes(&file))->defect, BINARY_DAMAGED);
}

static void damage_leaves_every_name_readable(void **state) {
    (void)state;
    Span sample = fat(4);
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        const Binary *binary = parse(flip_bytes(sample));
        FOR_EACH (slice, binary->slices)
            FOR_EACH (import, slice.imports)
                assert_true(strlen(import.name) < sample.size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(thin_and_fat_files_of_each_width),
        TEST(a_java_class_is_no_fat_file),
        TEST(every_cut_is_noticed),
        TEST(a_command_without_a_size_ends_the_parse),
        TEST(damage_leaves_every_name_readable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
