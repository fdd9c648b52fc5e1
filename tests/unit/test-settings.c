#include "formats/settings.h"

#include "support.h"

static const char ld_conf[] = "# comment\n"
                              "include /etc/ld.so.conf.d/*.conf\tmore.conf # why\n"
                              "\n"
                              "  /opt/cuda/lib64//  \r\n"
                              "/C /D\n"
                              "HWCAP 1 nosegneg\n"
                              "/old/lib=libc6\n"
                              "includes\n"
                              "/last#comment";
static const char ld_preload[] = "/a.so:/b.so\t/c.so # /no.so\n#/nor.so\n\n d.so";
static const char os_release[] = "#ID=no\nVERSION_ID=\"9.4\"\nID_LIKE='rhel fedora'\nEMPTY=\nID=rocky\n";
static const char module_version[] =
    "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.14  Release Build\n"
    "GCC version:  gcc version 12.2.0\n";

/* Patterns are marked with a "+". */
static Strings conf_lines(const char *text) {
    LdConfLines lines = ld_conf_parse(arena, text);
    Strings shown = {0};
    FOR_EACH (line, lines)
        VEC_PUSH(arena, shown, arena_printf(arena, "%s%s", line.include ? "+" : "", line.text));
    return shown;
}

/* A cut may spoil the item that it falls in, and no other. */
static void assert_same_but_for_the_last(Strings cut, Strings whole) {
    assert_false(strings_contain(cut, ""));
    for (size_t i = 0; i + 1 < cut.n; i++) {
        require(i < whole.n);
        assert_text(cut.items[i], whole.items[i]);
    }
}

static void ld_conf_is_read_as_ldconfig_reads_it(void **state) {
    (void)state;
    assert_strings(
        conf_lines(ld_conf),
        "+/etc/ld.so.conf.d/*.conf|+more.conf|/opt/cuda/lib64|/C /D|/old/lib=libc6|includes|/last");
}

static void ld_conf_at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(ld_conf); n++)
        assert_same_but_for_the_last(conf_lines(cut_text(ld_conf, n)), conf_lines(ld_conf));
}

static void ld_preload_has_many_separators(void **state) {
    (void)state;
    assert_strings(ld_preload_parse(arena, ld_preload), "/a.so|/b.so|/c.so|d.so");
}

static void ld_preload_at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(ld_preload); n++)
        assert_same_but_for_the_last(ld_preload_parse(arena, cut_text(ld_preload, n)),
                                     ld_preload_parse(arena, ld_preload));
}

static void os_release_matches_whole_keys(void **state) {
    (void)state;
    assert_text(os_release_value(arena, os_release, "ID"), "rocky");
    assert_text(os_release_value(arena, os_release, "VERSION_ID"), "9.4");
    assert_text(os_release_value(arena, os_release, "ID_LIKE"), "rhel fedora");
    assert_text(os_release_value(arena, os_release, "EMPTY"), "");
    assert_null(os_release_value(arena, os_release, "VERSION"));
}

static void os_release_at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(os_release); n++) {
        const char *cut = cut_text(os_release, n);
        const char *id = os_release_value(arena, cut, "ID");
        assert_int_equal(id != NULL, strstr(cut, "\nID=") != NULL);
        assert_true(!id || starts_with("rocky", id));
    }
}

static void a_shebang_is_the_first_line_alone(void **state) {
    (void)state;
    assert_strings(shebang_parse(arena, BYTES("#! /usr/bin/env\tpython3 \nimport os")),
                   "/usr/bin/env|python3");
    assert_strings(shebang_parse(arena, BYTES("#!/bin/sh\0-e")), "/bin/sh");
    /* The kernel takes a carriage return for part of the name. */
    assert_strings(shebang_parse(arena, BYTES("#!/bin/sh\r\n")), "/bin/sh\r");
    FOR_STRINGS (text, STRINGS(" #!/bin/sh", "#/bin/sh", "#!\n/bin/sh"))
        assert_int_equal(shebang_parse(arena, span_of_text(text)).n, 0);
}

static void shebang_at_every_cut(void **state) {
    (void)state;
    Span script = BYTES("#!/bin/sh -e\nexit");
    for (size_t n = 0; n <= script.size; n++) {
        Strings words = shebang_parse(arena, cut_bytes(script, n));
        assert_int_equal(words.n, (n > strlen("#!")) + (n > strlen("#!/bin/sh ")));
        assert_non_null(starts_with("/bin/sh -e", strings_join(arena, words, " ")));
    }
}

static void the_module_version_is_not_the_compilers(void **state) {
    (void)state;
    assert_text(module_version_parse(arena, module_version), "550.54.14");
    assert_text(
        module_version_parse(arena, "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.82  Thu Oct 14"),
        "470.82");
    assert_text(module_version_parse(arena, "535.261.03\n"), "535.261.03");
    assert_null(module_version_parse(arena, "NVRM version: 64 5.x\nGCC version: 12.2.0"));
}

static void module_version_at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(module_version); n++) {
        const char *cut = cut_text(module_version, n);
        const char *version = module_version_parse(arena, cut);
        assert_int_equal(version != NULL, strstr(cut, "550.") != NULL);
        assert_true(!version || starts_with("550.54.14", version));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(ld_conf_is_read_as_ldconfig_reads_it),    TEST(ld_conf_at_every_cut),
        TEST(ld_preload_has_many_separators),          TEST(ld_preload_at_every_cut),
        TEST(os_release_matches_whole_keys),           TEST(os_release_at_every_cut),
        TEST(a_shebang_is_the_first_line_alone),       TEST(shebang_at_every_cut),
        TEST(the_module_version_is_not_the_compilers), TEST(module_version_at_every_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
