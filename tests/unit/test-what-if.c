#include "host/what-if.h"

#include "support.h"

static Host *new_base(void) {
    tree_file("/lib/a.so", "a");
    tree_file("/lib/b.so", "b");
    tree_link("/lib/link", "a.so");
    tree_link("/alias", "lib");
    return tree_host((HostOptions){0});
}

static void assert_as_at_first(Host *host) {
    assert_strings(names_in(host, "/"), "alias|lib");
    assert_strings(names_in(host, "/lib"), "a.so|b.so|link");
    assert_text(host_read_text(host, "/lib/link"), "a");
    assert_text(host_read_text(host, "/lib/b.so"), "b");
    assert_false(host_may_execute(host, host_entry(host, "/lib/a.so")));
}

static void assert_base_and_disk_untouched(Host *base) {
    assert_as_at_first(base);
    assert_as_at_first(tree_host((HostOptions){0}));
}

static void new_entries_exist_in_the_layer_alone(void **state) {
    (void)state;
    Host *base = new_base();
    Host *layer = what_if_new(base);
    assert_true(what_if_make_directory(layer, "/etc/conf.d", 0));
    assert_true(what_if_write_file(layer, "/etc/conf.d/x.conf", BYTES("x"), 0));
    assert_true(what_if_make_link(layer, "/alias/link", "/etc/conf.d/x.conf", 0));
    assert_true(what_if_write_file(layer, "/lib/b.so", BYTES("new"), 0));

    assert_text(host_read_text(layer, "/lib/link"), "x");
    assert_text(host_read_text(layer, "/lib/b.so"), "new");
    assert_strings(host_glob(layer, "/*/*/*.conf"), "/etc/conf.d/x.conf");
    assert_strings(names_in(layer, "/lib"), "a.so|b.so|link");
    assert_strings(what_if_edited_names(layer), "etc|conf.d|x.conf|link|b.so");
    assert_base_and_disk_untouched(base);
}

static void a_moved_file_is_the_same_and_a_copy_is_not(void **state) {
    (void)state;
    Host *base = new_base();
    Host *layer = what_if_new(base);
    assert_true(what_if_copy(layer, "/lib/link", "/copy", 0));
    assert_true(what_if_move(layer, "/lib/a.so", "/lib/z.so"));

    assert_strings(names_in(layer, "/lib"), "b.so|link|z.so");
    assert_false(host_exists(layer, "/lib/link"));
    assert_text(host_read_text(layer, "/lib/z.so"), "a");
    assert_text(host_read_text(layer, "/copy"), "a");
    assert_true(same_file(host_entry(layer, "/lib/z.so"), host_entry(base, "/lib/a.so")));
    assert_false(same_file(host_entry(layer, "/copy"), host_entry(base, "/lib/a.so")));
    assert_true(what_if_is_copy(host_entry(layer, "/copy")));
    assert_base_and_disk_untouched(base);
}

static void a_moved_directory_takes_its_entries_along(void **state) {
    (void)state;
    Host *base = new_base();
    Host *layer = what_if_new(base);
    assert_true(what_if_move(layer, "/lib", "/aside"));
    const char *moved = host_read_text(layer, "/aside/b.so");

    assert_base_and_disk_untouched(base);
    assert_false(host_exists(layer, "/lib/b.so"));
    assert_text(moved, "b");
}

static void a_mode_changes_behind_the_link(void **state) {
    (void)state;
    Host *base = new_base();
    Host *layer = what_if_new(base);
    assert_true(what_if_add_mode(layer, "/lib/link", 0111));
    assert_true(host_may_execute(layer, host_entry(layer, "/lib/a.so")));
    assert_text(host_read_text(layer, "/lib/a.so"), "a");
    assert_base_and_disk_untouched(base);
}

static void what_would_fail_or_lose_a_file_is_refused(void **state) {
    (void)state;
    Host *layer = what_if_new(new_base());
    assert_false(what_if_make_link(layer, "/lib/a.so", "b.so", 0));
    assert_false(what_if_make_link(layer, "/absent/link", "b.so", 0));
    assert_false(what_if_make_directory(layer, "/lib/a.so/below", 0));
    assert_false(what_if_move(layer, "/lib/a.so", "/lib/b.so"));
    assert_false(what_if_move(layer, "/lib/a.so", "/absent/a.so"));
    assert_false(what_if_move(layer, "/lib/absent", "/lib/c.so"));
    assert_false(what_if_copy(layer, "/lib/a.so", "/lib/b.so", 0));
    assert_false(what_if_copy(layer, "/lib", "/copy", 0));
    assert_false(what_if_add_mode(layer, "/absent", 0111));
    assert_as_at_first(layer);
}

static void a_file_cannot_be_written_over_a_directory(void **state) {
    (void)state;
    Host *layer = what_if_new(new_base());
    assert_false(what_if_write_file(layer, "/lib", BYTES("x"), 0));
    assert_as_at_first(layer);
}

static void a_directory_may_be_named_with_a_trailing_slash(void **state) {
    (void)state;
    Host *layer = what_if_new(new_base());
    assert_true(what_if_make_directory(layer, "/new/", 0));
    assert_non_null(host_directory(layer, "/new"));
    assert_int_equal(names_in(layer, "/new").n, 0);
}

static void layers_inherit_only_earlier_edits(void **state) {
    (void)state;
    Host *lower = what_if_new(new_base());
    assert_true(what_if_write_file(lower, "/lib/early", BYTES(""), 0));
    Host *upper = what_if_new(lower);
    assert_true(what_if_write_file(lower, "/lib/late", BYTES(""), 0));
    what_if_remove(upper, host_entry(upper, "/lib/b.so"));

    assert_strings(names_in(upper, "/lib"), "a.so|early|link");
    assert_strings(names_in(lower, "/lib"), "a.so|b.so|early|late|link");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(new_entries_exist_in_the_layer_alone),
        TEST(a_moved_file_is_the_same_and_a_copy_is_not),
        TEST(a_moved_directory_takes_its_entries_along),
        TEST(a_mode_changes_behind_the_link),
        TEST(what_would_fail_or_lose_a_file_is_refused),
        TEST(a_file_cannot_be_written_over_a_directory),
        TEST(a_directory_may_be_named_with_a_trailing_slash),
        TEST(layers_inherit_only_earlier_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
