#include "base/path.h"

#include "support.h"

static void joining_adds_one_slash(void **state) {
    (void)state;
    assert_text(path_join(arena, "/usr", "lib"), "/usr/lib");
    assert_text(path_join(arena, "/", "lib"), "/lib");
    assert_text(path_join(arena, "", "lib"), "lib");
}

static void splitting(void **state) {
    (void)state;
    assert_text(path_basename("/usr/lib/a.so"), "a.so");
    assert_text(path_basename("a.so"), "a.so");
    assert_text(path_dirname(arena, "/usr/lib/a.so"), "/usr/lib");
    assert_text(path_dirname(arena, "/a.so"), "/");
    assert_text(path_dirname(arena, "a.so"), ".");
}

static void stripping_keeps_the_root(void **state) {
    (void)state;
    assert_text(path_strip_slashes(arena, "/usr//lib//"), "/usr//lib");
    assert_text(path_strip_slashes(arena, "///"), "/");
    assert_text(path_strip_slashes(arena, ""), "");
}

static void folding_stops_at_the_root(void **state) {
    (void)state;
    assert_text(path_fold(arena, "/a/./b//c/../d/"), "/a/b/d");
    assert_text(path_fold(arena, "/../../a"), "/a");
    assert_text(path_fold(arena, "/a/.."), "/");
    assert_text(path_fold(arena, "/.../..a"), "/.../..a");
}

static void below_compares_whole_components(void **state) {
    (void)state;
    assert_text(path_below("/usr/lib/a/b", "/usr/lib"), "a/b");
    assert_text(path_below("/usr/lib", "/usr/lib"), "");
    assert_text(path_below("/usr/lib", "/"), "usr/lib");
    assert_null(path_below("/usr/lib64", "/usr/lib"));
    assert_null(path_below("/usr", "/usr/lib"));
}

static void every_cut_folds_to_a_plain_path(void **state) {
    (void)state;
    const char *sample = "/../opt//cuda/./bin/../lib64/";
    for (size_t n = 1; n <= strlen(sample); n++) {
        const char *folded = path_fold(arena, cut_text(sample, n));
        assert_true(path_is_absolute(folded));
        assert_false(matches_any(folded, STRINGS("*//*", "*/./*", "*/../*", "*/.", "*/..", "?*/")));
        assert_text(path_join(arena, path_dirname(arena, folded), path_basename(folded)), folded);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(joining_adds_one_slash),          TEST(splitting),
        TEST(stripping_keeps_the_root),        TEST(folding_stops_at_the_root),
        TEST(below_compares_whole_components), TEST(every_cut_folds_to_a_plain_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
