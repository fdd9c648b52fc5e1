/* The samples are laid out here by the offsets of glibc's dl-cache.h, so they owe nothing to our writer. */
#include "formats/ld-cache.h"

#include <errno.h>

#include "support.h"

#define HWCAPS_BIT (UINT64_C(1) << 62)
#define TLS_BIT (UINT64_C(1) << 63)

enum {
    IMAGE_BYTES_MAX = 1024,
    FLIP_ROUNDS = 1500,
};

typedef enum Format {
    FORMAT_OLD,
    FORMAT_NEW,
    FORMAT_COMPAT,
    FORMAT_HWCAPS,
} Format;

typedef struct Image {
    unsigned char *data;
    size_t size;
    size_t entries_end; /* the least that a reader needs */
    bool big_endian;
} Image;

/* An odd number, so that the combined format needs padding. */
static const struct {
    uint32_t flags;
    const char *name;
    const char *path;
    uint64_t hwcap;
} rows[] = {
    {0x303, "libz.so.10", "/v3/z", HWCAPS_BIT | UINT64_C(2) << 32 | 1},
    {0x303, "libz.so.9", "/tls/z", TLS_BIT},
    {0x303, "libcuda.so.1", "/64/cuda", 0},
    {0x003, "libcuda.so.1", "/32/cuda", 0},
    {0xa03, "libGL.so.1", "/gl", 0},
};

#define PLAIN_ROWS "303 libcuda.so.1 /64/cuda|3 libcuda.so.1 /32/cuda|a03 libGL.so.1 /gl"
#define NEW_ROWS "303 libz.so.9 /tls/z legacy 8000000000000000|" PLAIN_ROWS

static const char *const expected[] = {
    [FORMAT_OLD] = "303 libz.so.10 /v3/z|303 libz.so.9 /tls/z|" PLAIN_ROWS,
    [FORMAT_NEW] = "303 libz.so.10 /v3/z in '' level 2|" NEW_ROWS,
    [FORMAT_COMPAT] = "303 libz.so.10 /v3/z in '' level 2|" NEW_ROWS,
    [FORMAT_HWCAPS] = "303 libz.so.10 /v3/z in 'x86-64-v3' level 2|" NEW_ROWS,
};

static void set(Image *image, size_t offset, size_t width, uint64_t value) {
    for (size_t i = 0; i < width; i++)
        image->data[offset + (image->big_endian ? width - 1 - i : i)] = (unsigned char)(value >> 8 * i);
}

static size_t add_string(Image *image, const char *text) {
    size_t offset = image->size;
    image->size += strlen(text) + 1;
    memcpy(image->data + offset, text, image->size - offset);
    return offset;
}

static void set_entry(Image *image, size_t at, size_t row, size_t strings_base) {
    set(image, at, 4, rows[row].flags);
    set(image, at + 4, 4, add_string(image, rows[row].name) - strings_base);
    set(image, at + 8, 4, add_string(image, rows[row].path) - strings_base);
}

static void add_old_header(Image *image) {
    add_string(image, "ld.so-1.7.0");
    set(image, 12, 4, ARRAY_SIZE(rows));
    image->size = image->entries_end = 16 + 12 * ARRAY_SIZE(rows);
}

static void add_new_part(Image *image) {
    image->size = roundup(image->size, 8);
    size_t header = add_string(image, "glibc-ld.so.cache1.1");
    size_t strings = header + 48 + 24 * ARRAY_SIZE(rows);
    image->size = strings;
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        set_entry(image, header + 48 + 24 * i, i, header);
        set(image, header + 48 + 24 * i + 16, 8, rows[i].hwcap);
    }
    set(image, header + 20, 4, ARRAY_SIZE(rows));
    set(image, header + 24, 4, image->size - strings);
    set(image, header + 28, 1, image->big_endian ? 3 : 2);
    if (header == 0)
        image->entries_end = strings;
}

static void add_extensions(Image *image) {
    size_t generator = add_string(image, "ldconfig");
    size_t v2 = add_string(image, "x86-64-v2");
    size_t v3 = add_string(image, "x86-64-v3");
    size_t start = image->size = roundup(image->size, 4);
    set(image, 32, 4, start);

    const size_t words[] = {0xeaa42174, 2, 0, 0, generator, strlen("ldconfig"), 1, 0, start + 40, 8, v2, v3};
    FOR_ROWS (word, words) {
        set(image, image->size, 4, *word);
        image->size += 4;
    }
}

static Image build(Format format, bool big_endian) {
    Image image = {.data = arena_alloc(arena, IMAGE_BYTES_MAX, 1), .big_endian = big_endian};
    bool has_old_part = format == FORMAT_OLD || format == FORMAT_COMPAT;
    if (has_old_part)
        add_old_header(&image);
    if (format != FORMAT_OLD)
        add_new_part(&image);
    if (format == FORMAT_HWCAPS)
        add_extensions(&image);
    for (size_t i = 0; has_old_part && i < ARRAY_SIZE(rows); i++)
        set_entry(&image, 16 + 12 * i, i, image.entries_end);
    return image;
}

static Span bytes_of(Image image) {
    return cut_bytes((Span){image.data, image.size}, image.size);
}

static LdCacheFile open_cache(Span bytes, bool big_endian) {
    LdCacheFile file = {0};
    assert_int_equal(ld_cache_open(bytes, big_endian, &file), 0);
    return file;
}

static LdCache parse(Span bytes, bool big_endian) {
    LdCacheFile file = open_cache(bytes, big_endian);
    return ld_cache_entries(arena, &file);
}

static bool is_ignored(Span bytes, bool big_endian) {
    LdCacheFile file = {0};
    return ld_cache_open(bytes, big_endian, &file) == -EBADMSG;
}

static Strings describe(LdCache cache) {
    Strings lines = {0};
    FOR_EACH (entry, cache) {
        const char *line = arena_printf(arena, "%x %s %s", (unsigned)entry.flags, entry.name, entry.path);
        if (entry.hwcaps)
            line = arena_printf(arena, "%s in '%s' level %u", line, entry.hwcaps, entry.isa_level);
        if (entry.legacy_hwcaps)
            line = arena_printf(arena, "%s legacy %jx", line, (uintmax_t)entry.legacy_hwcaps);
        VEC_PUSH(arena, lines, line);
    }
    return lines;
}

static void for_each_sample(void (*check)(Format format, Image image)) {
    for (Format format = FORMAT_OLD; format <= FORMAT_HWCAPS; format++) {
        check(format, build(format, false));
        check(format, build(format, true));
    }
}

static void check_whole(Format format, Image image) {
    assert_strings(describe(parse(bytes_of(image), image.big_endian)), expected[format]);
    assert_true(is_ignored(bytes_of(image), !image.big_endian));
}

static void each_format_in_each_byte_order(void **state) {
    (void)state;
    for_each_sample(check_whole);
}

static bool is_a_row(LdCacheEntry entry) {
    FOR_ROWS (row, rows)
        if (streq(row->name, entry.name) && streq(row->path, entry.path))
            return true;
    return false;
}

static void check_cuts(Format format, Image image) {
    for (size_t n = 0; n < image.size; n++) {
        Span bytes = cut_bytes((Span){image.data, image.size}, n);
        LdCacheFile file = {0};
        int r = ld_cache_open(bytes, image.big_endian, &file);
        LdCache cache = ld_cache_entries(arena, &file);
        /* The combined format is refused again while its second table is incomplete. */
        if (format != FORMAT_COMPAT || n < image.entries_end)
            assert_int_equal(r, n < image.entries_end ? -EBADMSG : 0);
        FOR_EACH (entry, cache)
            assert_true(is_a_row(entry));
    }
}

static void a_cut_loses_entries_and_invents_none(void **state) {
    (void)state;
    for_each_sample(check_cuts);
}

static void check_flips(Format format, Image image) {
    (void)format;
    for (int round = 0; round < FLIP_ROUNDS; round++) {
        Span bytes = flip_bytes((Span){image.data, image.size});
        LdCacheFile file = {0};
        int r = ld_cache_open(bytes, image.big_endian, &file);
        LdCache cache = ld_cache_entries(arena, &file);
        assert_true(r == 0 || (r == -EBADMSG && cache.n == 0));
        FOR_EACH (entry, cache) {
            assert_true(lies_within(entry.name, bytes) && lies_within(entry.path, bytes));
            assert_true(is_empty(entry.hwcaps) || lies_within(entry.hwcaps, bytes));
        }
        LdCache found = ld_cache_find(arena, &file, "libcuda.so.1");
        FOR_EACH (entry, found)
            assert_int_equal(version_compare(entry.name, "libcuda.so.1"), 0);
    }
}

static void damage_never_leads_outside_the_file(void **state) {
    (void)state;
    for_each_sample(check_flips);
}

static void the_byte_order_mark_may_be_unset_but_not_wrong(void **state) {
    (void)state;
    Image image = build(FORMAT_NEW, false);
    for (unsigned mark = 0; mark <= 3; mark++) {
        set(&image, 28, 1, mark);
        assert_int_equal(is_ignored(bytes_of(image), false), mark == 1 || mark == 3);
    }
}

static void a_count_that_wraps_in_32_bits_is_refused(void **state) {
    (void)state;
    Image image = build(FORMAT_NEW, false);
    set(&image, 20, 4, 0x20000001);
    assert_true(is_ignored(bytes_of(image), false));
}

static void finding_compares_numbers(void **state) {
    (void)state;
    LdCacheFile file = open_cache(bytes_of(build(FORMAT_NEW, false)), false);
    assert_strings(describe(ld_cache_find(arena, &file, "libcuda.so.01")),
                   "303 libcuda.so.1 /64/cuda|3 libcuda.so.1 /32/cuda");
    FOR_STRINGS (name, STRINGS("libz.so.10", "libz.so.9", "libGL.so.1"))
        assert_int_equal(ld_cache_find(arena, &file, name).n, 1);
    FOR_STRINGS (name, STRINGS("libz.so.11", "libcuda.so", "libA.so", ""))
        assert_int_equal(ld_cache_find(arena, &file, name).n, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_format_in_each_byte_order),           TEST(a_cut_loses_entries_and_invents_none),
        TEST(damage_never_leads_outside_the_file),      TEST(the_byte_order_mark_may_be_unset_but_not_wrong),
        TEST(a_count_that_wraps_in_32_bits_is_refused), TEST(finding_compares_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
