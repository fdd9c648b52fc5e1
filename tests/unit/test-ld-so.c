#include "formats/ld-so.h"

#include "base/path.h"
#include "formats/architecture.h"
#include "loader/processor.h"
#include "support.h"

/* Strings of every real loader that resemble those we look for. */
#define DECOYS                                                                                               \
    "\x7f"                                                                                                   \
    "ELF\0  Do not use /etc/ld.so.cache\0/proc/self/exe\0/var/tmp/\0/lib/ld-linux.so.2\0\x01\xff"
#define NIX "/nix/store/7x9q-glibc-2.40-66"

enum {
    FLIP_ROUNDS = 1000,
    LOADER_BYTES_MAX = 16 << 20,
};

typedef struct Sample {
    const char *bytes;
    size_t size;
    const char *facts; /* as describe() gives them */
} Sample;

#define SAMPLE(literal, facts)                                                                               \
    { literal, sizeof(literal) - 1, facts }

static const Sample samples[] = {
    SAMPLE(DECOYS "/lib/x86_64-linux-gnu/\0/usr/lib/x86_64-linux-gnu/\0/lib/\0/usr/lib/\0"
                  "\0lib/x86_64-linux-gnu\0/etc/ld.so.cache\0"
                  "ld.so (Debian GLIBC 2.36-9) stable release version 2.36.\nCopyright\0",
           "36 /lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib:/usr/lib lib/x86_64-linux-gnu "
           "/etc/ld.so.cache"),
    /* Enterprise Linux. Here the list follows a byte that happens to be printable. */
    SAMPLE(DECOYS "H/lib64/\0/usr/lib64/\0\0lib64\0/etc/ld.so.cache\0"
                  "ld.so (GNU libc) stable release version 2.34.\n\0",
           "34 /lib64:/usr/lib64 lib64 /etc/ld.so.cache"),
    /* Arch */
    SAMPLE(DECOYS "/usr/lib/\0\0/etc/ld.so.cache\0ld.so (GNU libc) stable release version 2.41.\n\0",
           "41 /usr/lib lib /etc/ld.so.cache"),
    SAMPLE(DECOYS NIX "/lib/\0\0" NIX "/etc/ld.so.cache\0ld.so (GNU libc) stable release version 2.40.\n\0",
           "40 " NIX "/lib lib " NIX "/etc/ld.so.cache"),
    /* Debian's loaders before 2.33 have no banner. */
    SAMPLE(DECOYS "/lib/\0/usr/lib/\0\0/etc/ld.so.cache\0", "0 /lib:/usr/lib lib /etc/ld.so.cache"),
    SAMPLE(DECOYS, "0  (null) (null)"),
};

static Span bytes_of(const Sample *sample) {
    return cut_bytes((Span){(const unsigned char *)sample->bytes, sample->size}, sample->size);
}

static const char *describe(LdSoFacts facts) {
    return arena_printf(arena, "%u %s %s %s", facts.minor,
                        strings_join(arena, facts.default_directories, ":"), printable(facts.lib),
                        printable(facts.cache_path));
}

static void the_loaders_of_four_distributions(void **state) {
    (void)state;
    FOR_ROWS (sample, samples)
        assert_text(describe(ld_so_parse(arena, bytes_of(sample))), sample->facts);
    assert_non_null(starts_with(printable(ld_so_parse(arena, bytes_of(&samples[0])).banner),
                                "ld.so (Debian GLIBC 2.36-9) stable release version 2.36."));
}

static void a_cut_loses_facts_and_invents_none(void **state) {
    (void)state;
    FOR_ROWS (sample, samples) {
        Span bytes = bytes_of(sample);
        LdSoFacts whole = ld_so_parse(arena, bytes);
        for (size_t n = 0; n < bytes.size; n++) {
            LdSoFacts cut = ld_so_parse(arena, cut_bytes(bytes, n));
            assert_int_equal(cut.minor, cut.banner ? whole.minor : 0);
            assert_true(!cut.cache_path || streq_ptr(cut.cache_path, whole.cache_path));
            FOR_EACH (directory, cut.default_directories)
                assert_true(strings_contain(whole.default_directories, directory));
        }
    }
}

static void damage_never_gives_a_relative_directory_or_a_stray_string(void **state) {
    (void)state;
    FOR_ROWS (sample, samples) {
        for (int round = 0; round < FLIP_ROUNDS; round++) {
            Span bytes = flip_bytes(bytes_of(sample));
            LdSoFacts facts = ld_so_parse(arena, bytes);
            assert_true(!facts.banner || lies_within(facts.banner, bytes));
            assert_true(!facts.cache_path || lies_within(facts.cache_path, bytes));
            assert_int_equal(facts.lib != NULL, facts.default_directories.n > 0);
            FOR_EACH (directory, facts.default_directories)
                assert_true(path_is_absolute(directory));
        }
    }
}

static void the_real_loader_agrees_with_the_running_libc(void **state) {
    (void)state;
#ifdef __GLIBC__
    _cleanup_(host_closep) Host *host = NULL;
    Span bytes = {0};
    require(host_new(arena, &(HostOptions){.root = "/"}, &host) == 0);
    require(host_read(host, host_architecture(host)->interpreter, LOADER_BYTES_MAX, &bytes) == 0);
    LdSoFacts facts = ld_so_parse(arena, bytes);

    char version[32] = {0};
    confstr(_CS_GNU_LIBC_VERSION, version, sizeof(version));
    unsigned minor = leading_number(version + strlen("glibc 2."));
    assert_int_equal(facts.minor, facts.banner || minor >= 33 ? minor : 0);
    assert_text(facts.cache_path, "/etc/ld.so.cache");

    require(facts.default_directories.n > 0 && facts.lib);
    assert_true(host_exists(host, path_join(arena, facts.default_directories.items[0], "libc.so.6")));
    assert_true(ends_with(facts.default_directories.items[0], facts.lib));
#else
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_loaders_of_four_distributions),
        TEST(a_cut_loses_facts_and_invents_none),
        TEST(damage_never_gives_a_relative_directory_or_a_stray_string),
        TEST(the_real_loader_agrees_with_the_running_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
