#include "index/environment-modules.h"

#include "support.h"

static EnvironmentModules modules_of(Host *host) {
    return environment_modules(host, environment_with(arena, (Environment){0}, "MODULEPATH", "/modules"));
}

static void assert_tree_is_admitted(Host *host) {
    BlindSpots spots = host_blind_spots(host);
    require(spots.n == 1);
    assert_text(spots.items[0].path, "/modules");
}

static void a_hierarchy_is_followed_to_its_end(void **state) {
    (void)state;
    tree_file("/modules/gcc/13.lua", "prepend_path(\"MODULEPATH\", \"/gcc\")\n");
    tree_file("/gcc/cuda/12.lua", "prepend_path(\"MODULEPATH\", \"/cuda\")\n");
    tree_file("/cuda/mpi/4.lua", "prepend_path(\"MODULEPATH\", \"/mpi\")\n");
    tree_file("/mpi/nccl/2.lua", "prepend_path(\"MODULEPATH\", \"/modules\")\n");
    Host *host = tree_host((HostOptions){0});
    EnvironmentModules modules = modules_of(host);
    require(modules.n == 4);
    assert_strings(VEC_LAST(modules).above, "gcc/13|cuda/12|mpi/4");
    assert_int_equal(host_blind_spots(host).n, 0);
}

static void running_out_of_time_is_admitted(void **state) {
    (void)state;
    tree_file("/modules/cuda/12.lua", "");
    Host *host = tree_host((HostOptions){.deadline = 1});
    assert_int_equal(modules_of(host).n, 0);
    assert_tree_is_admitted(host);
}

static void a_tree_that_is_too_deep_is_admitted(void **state) {
    (void)state;
    tree_file("/modules/a/b/c/d/1.lua", "");
    tree_file("/modules/a/b/c/d/e/1.lua", "");
    Host *host = tree_host((HostOptions){0});
    assert_int_equal(modules_of(host).n, 1);
    assert_tree_is_admitted(host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_hierarchy_is_followed_to_its_end),
        TEST(running_out_of_time_is_admitted),
        TEST(a_tree_that_is_too_deep_is_admitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
