#include "host/host.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "support.h"

static Host *new_host(void) {
    return tree_host((HostOptions){0});
}

static const char *path_of(const Node *node) {
    return node ? node->path : NULL;
}

static void assert_stops(Host *host, const char *path, int error, const char *obstacle, const char *culprit) {
    Resolution resolution = host_resolve(host, path);
    assert_null(resolution.node);
    assert_int_equal(resolution.error, error);
    assert_text(path_of(resolution.obstacle), obstacle);
    assert_text(path_of(resolution.culprit), culprit);
}

static void links_are_followed_and_recorded(void **state) {
    (void)state;
    tree_file("/usr/lib/a.so.1.2", "a");
    tree_link("/usr/lib/a.so.1", "a.so.1.2");
    tree_link("/lib", "usr/lib");
    Host *host = new_host();

    Resolution resolution = host_resolve(host, "/lib//./a.so.1");
    assert_text(path_of(resolution.node), "/usr/lib/a.so.1.2");
    require(resolution.links.n == 2);
    assert_text(path_of(resolution.links.items[0]), "/lib");
    assert_text(path_of(resolution.links.items[1]), "/usr/lib/a.so.1");
    assert_text(path_of(host_entry(host, "/lib/a.so.1")), "/usr/lib/a.so.1");
    assert_text(path_of(host_directory(host, "/lib/..")), "/usr");
}

static void links_stay_inside_the_root(void **state) {
    (void)state;
    tree_file("/etc/passwd", "inside");
    tree_link("/a/absolute", "/etc/passwd");
    tree_link("/a/climbing", "../../../../../../../../etc/passwd");
    tree_link("/a/top", "/");
    tree_link("/a/outer", tree_path("/etc/passwd"));
    Host *host = new_host();

    FOR_STRINGS (path, STRINGS("/a/absolute", "/a/climbing", "/a/top/../etc/passwd", "/../../etc/passwd"))
        assert_text(host_read_text(host, path), "inside");
    assert_false(host_exists(host, "/a/outer"));
    assert_strings(names_in(host, "/a/top/.."), "a|etc");
}

static void a_broken_chain_tells_where(void **state) {
    (void)state;
    tree_file("/lib/file", "");
    tree_link("/lib/first", "second");
    tree_link("/lib/second", "/gone/a.so");
    tree_link("/alias", "lib");
    Host *host = new_host();

    assert_stops(host, "/lib/first", ENOENT, "/gone", "/lib/second");
    assert_stops(host, "/alias/absent", ENOENT, "/lib/absent", NULL);
    assert_stops(host, "/lib/file/a.so", ENOTDIR, "/lib/file", NULL);
    assert_stops(host, "/lib/file/", ENOTDIR, "/lib/file", NULL);
    assert_stops(host, arena_printf(arena, "/lib/%0*d", NAME_MAX + 1, 0), ENAMETOOLONG, "/lib", NULL);
}

static void forty_links_are_the_limit(void **state) {
    (void)state;
    tree_file("/0", "");
    for (int i = 1; i <= 41; i++)
        tree_link(arena_printf(arena, "/%d", i), arena_printf(arena, "%d", i - 1));
    tree_link("/loop", "loop");
    Host *host = new_host();

    assert_true(host_exists(host, "/40"));
    assert_stops(host, "/41", ELOOP, "/1", "/2");
    assert_stops(host, "/loop", ELOOP, "/loop", "/loop");
}

static void relative_paths_start_in_the_callers_directory(void **state) {
    (void)state;
    tree_file("/home/a.so", "a");
    Host *host = tree_host((HostOptions){.directory = "/home"});
    assert_text(host_absolute(host, ".//a.so"), "/home/a.so");
    assert_text(host_read_text(host, "../home/a.so"), "a");
}

static void only_regular_files_are_opened(void **state) {
    (void)state;
    tree_directory("/directory");
    require(mkfifo(tree_path("/fifo"), 0644) == 0);
    tree_link("/link", "fifo");
    Host *host = new_host();

    Span content = {0};
    FOR_STRINGS (path, STRINGS("/fifo", "/link", "/directory"))
        assert_int_equal(host_read(host, path, SIZE_MAX, &content), -ENXIO);
    assert_false(host_can_list(host, host_entry(host, "/fifo")));
}

static void a_file_replaced_by_a_fifo_is_stale(void **state) {
    (void)state;
    tree_file("/a.so", "a");
    Host *host = new_host();
    const Node *node = host_entry(host, "/a.so");
    require(mkfifo(tree_path("/fifo"), 0644) == 0 && rename(tree_path("/fifo"), tree_path("/a.so")) == 0);

    OpenFile file = {0};
    assert_int_equal(host_open(host, node, &file), -ESTALE);
}

static void kernel_files_are_read_only_on_request(void **state) {
    (void)state;
    _cleanup_(host_closep) Host *host = NULL;
    require(host_new(arena, &(HostOptions){.root = "/"}, &host) == 0);
    assert_null(host_read_text(host, "/proc/self/comm"));
    assert_text(host_read_kernel_text(host, "/proc/self/comm"), "test-host\n");
}

static void reading_is_bounded_even_if_the_file_grows(void **state) {
    (void)state;
    tree_file("/a", "1234");
    Host *host = new_host();
    Span content = {0};
    assert_int_equal(host_read(host, "/a", 3, &content), -EFBIG);
    assert_int_equal(host_read(new_host(), "/a", 4, &content), 0);
    assert_int_equal(content.size, 4);

    tree_file("/a", "12345678901234567890");
    assert_int_equal(host_read(host, "/a", 4, &content), -EFBIG);
    assert_text(host_read_text(host, "/a"), "12345678901234567890");
    assert_int_equal(host_read(host, "/a", 4, &content), -EFBIG);
}

static void one_host_sees_one_tree_and_the_next_a_fresh_one(void **state) {
    (void)state;
    Host *host = new_host();
    assert_false(host_exists(host, "/late"));
    tree_file("/late", "");
    assert_false(host_exists(host, "/late"));
    assert_true(host_exists(new_host(), "/late"));
}

static void hard_links_are_the_same_file(void **state) {
    (void)state;
    tree_file("/a", "");
    tree_file("/other", "");
    require(link(tree_path("/a"), tree_path("/b")) == 0);
    Host *host = new_host();
    assert_true(same_file(host_entry(host, "/a"), host_entry(host, "/b")));
    assert_false(same_file(host_entry(host, "/a"), host_entry(host, "/other")));
    assert_false(same_file(NULL, NULL));
}

static void globs_match_as_in_a_shell(void **state) {
    (void)state;
    FOR_STRINGS (path, STRINGS("/d/b.conf", "/d/a.conf", "/d/.hidden.conf", "/d/c.txt", "/[e]/z.conf"))
        tree_file(path, "");
    tree_link("/link", "/d");
    Host *host = new_host();

    assert_strings(host_glob(host, "/d/*.conf"), "/d/a.conf|/d/b.conf");
    assert_strings(host_glob(host, "/*/c.txt"), "/d/c.txt|/link/c.txt");
    assert_strings(host_glob(host, "/d/[b-z].????"), "/d/b.conf");
    assert_strings(host_glob(host, "/d/*/*"), "");
    assert_strings(host_glob(host, "/[e]/*"), "");
    assert_strings(host_glob_in(host, "/[e]", "*"), "/[e]/z.conf");
}

static void a_writable_directory_on_the_way_exposes_a_file(void **state) {
    (void)state;
    tree_file("/safe/a.so", "");
    tree_link("/open/link", "/safe/a.so");
    tree_file("/sticky/ours.so", "");
    tree_file("/sticky/ours/a.so", "");
    require(chmod(tree_path("/open"), 0777) == 0 && chmod(tree_path("/sticky"), 01777) == 0);
    Host *host = new_host();

    assert_false(host_resolve(host, "/safe/a.so").exposed);
    assert_true(host_resolve(host, "/open/link").exposed);
    assert_true(host_resolve(host, "/sticky/ours.so").exposed);
    assert_false(host_resolve(host, "/sticky/ours/a.so").exposed);
    assert_int_equal(host_resolve(host, "/safe/a.so").root_only, geteuid() == 0);
    assert_false(host_resolve(host, "/open/link").root_only);
    assert_false(host_resolve(host, "/sticky/ours.so").root_only);
}

static void a_public_host_refuses_what_is_not_open_to_everyone(void **state) {
    (void)state;
    FOR_STRINGS (path, STRINGS("/public", "/secret", "/private/file"))
        tree_file(path, "text");
    require(chmod(tree_path("/secret"), 0640) == 0 && chmod(tree_path("/private"), 0711) == 0);

    static const char *const refusals[][2] = {{"/public", NULL},
                                              {"/secret", "/secret"},
                                              {"/private/file", "/private"},
                                              {"/private/absent", "/private"}};
    FOR_ROWS (row, refusals) {
        Host *host = tree_host((HostOptions){.public_only = true});
        assert_text(host_read_text(host, (*row)[0]), (*row)[1] ? NULL : "text");
        assert_text(host_refusal(host), (*row)[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(links_are_followed_and_recorded),
        TEST(links_stay_inside_the_root),
        TEST(a_broken_chain_tells_where),
        TEST(forty_links_are_the_limit),
        TEST(relative_paths_start_in_the_callers_directory),
        TEST(only_regular_files_are_opened),
        TEST(a_file_replaced_by_a_fifo_is_stale),
        TEST(kernel_files_are_read_only_on_request),
        TEST(reading_is_bounded_even_if_the_file_grows),
        TEST(one_host_sees_one_tree_and_the_next_a_fresh_one),
        TEST(hard_links_are_the_same_file),
        TEST(globs_match_as_in_a_shell),
        TEST(a_writable_directory_on_the_way_exposes_a_file),
        TEST(a_public_host_refuses_what_is_not_open_to_everyone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
