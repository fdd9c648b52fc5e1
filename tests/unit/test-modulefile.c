#include "formats/modulefile.h"

#include "support.h"

static const char tcl[] =
    "#%Module\n# prepend-path LD_LIBRARY_PATH /no\nset v [file tail [module-info name]]\r\n"
    "set root $env(SW)/cuda-${v}\nprereq gcc/12\nprepend-path LD_LIBRARY_PATH \\\n \"$root/a b\"\n"
    "prepend-path LD_LIBRARY_PATH [file join $root x]:/y\nappend-path LD_LIBRARY_PATH {/z}\n"
    "prepend-path LD_LIBRARY_PATH [exec date]/lib $unknown/lib\nmodule use --append /more\n";
static const char lua[] =
    "-- prepend_path(\"LD_LIBRARY_PATH\", \"/no\")\n"
    "local top = os.getenv('NONE') or os.getenv('SW')\nroot = pathJoin(top, myModuleFullName())\n"
    "prepend_path(\"LD_LIBRARY_PATH\",\n  root .. \"/lib64\")\nappend_path{\"LD_LIBRARY_PATH\", '/z'}\n"
    "prepend_path(\"LD_LIBRARY_PATH\", capture(\"date\"))\nprepend_path(\"PATH\", \"/bin\")\n";

static Modulefile parse(const char *text, bool is_lua) {
    return modulefile_parse(arena, text, is_lua ? "/m/cuda/12.2.lua" : "/m/cuda/12.2", "cuda/12.2",
                            environment_with(arena, (Environment){0}, "SW", "/sw"));
}

static void tcl_is_followed_as_far_as_it_is_plain(void **state) {
    (void)state;
    Modulefile file = parse(tcl, false);
    assert_strings(file.prepended, "/sw/cuda-12.2/x|/y|/sw/cuda-12.2/a b");
    assert_strings(file.appended, "/z");
    assert_strings(file.prerequisites, "gcc/12");
    assert_strings(file.module_paths, "/more");
}

static void so_is_lua(void **state) {
    (void)state;
    Modulefile file = parse(lua, true);
    assert_strings(file.prepended, "/sw/cuda/12.2/lib64");
    assert_strings(file.appended, "/z");
}

static void forms_that_generators_and_sites_write(void **state) {
    (void)state;
    static const struct {
        bool is_lua;
        const char *text;
    } forms[] = {
        {false, "prepend-path --delim {:} LD_LIBRARY_PATH {/sw/12.2}"},
        {false,
         "set a /sw; set b [lindex [split [module-info name] /] 1]\nprepend-path -d : LD_LIBRARY_PATH $a/$b"},
        {false,
         "if {[file exists /sw]} { prepend-path LD_LIBRARY_PATH /sw/[file tail $ModulesCurrentModulefile] }"},
        {true, "-- first, (\nif isDir('/sw') then prepend_path('LD_LIBRARY_PATH', '/sw/12.2', ':') end"},
        {true, "--[[\nprepend_path('LD_LIBRARY_PATH', '/no')\n]]\nhelp([==[ (it's ]] "
               "]==])\nprepend_path('LD_LIBRARY_PATH', '/sw/12.2')"},
    };
    FOR_ROWS (form, forms)
        assert_strings(parse(form->text, form->is_lua).prepended, "/sw/12.2");
    assert_strings(parse("prereq('a', 'b')", true).prerequisites, "a|b");
    assert_strings(parse("prereq a b", false).prerequisites, "a");
    assert_true(parse(tcl, false).has_unknown_path);
}

static void nesting_and_doubling_are_bounded(void **state) {
    (void)state;
    Buffer deep = {0};
    Buffer doubling = {0};
    buffer_add(arena, &doubling, "set a /a\n");
    for (int i = 0; i < 200; i++) {
        buffer_add(arena, &deep, "f([");
        buffer_add(arena, &doubling, "set a $a$a\n");
    }
    buffer_add(arena, &doubling, "prepend-path LD_LIBRARY_PATH $a\n");
    assert_int_equal(
        parse(buffer_text(&deep), false).prepended.n + parse(buffer_text(&deep), true).prepended.n, 0);
    assert_int_equal(parse(buffer_text(&doubling), false).prepended.n, 0);
}

static void at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(tcl); n++)
        assert_true(parse(cut_text(tcl, n), false).prepended.n <= 3);
    for (size_t n = 0; n < sizeof(lua); n++)
        assert_true(parse(cut_text(lua, n), true).prepended.n <= 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(tcl_is_followed_as_far_as_it_is_plain), TEST(so_is_lua),
                                       TEST(forms_that_generators_and_sites_write),
                                       TEST(nesting_and_doubling_are_bounded), TEST(at_every_cut)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
