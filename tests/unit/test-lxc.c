#include "formats/lxc.h"
#include "support.h"

static const char sample[] = "# lxc.mount.entry: /dev/kfd dev/kfd none bind\n"
                             "dev0: gid=44,path=/dev/dri/renderD128\n"
                             "lxc.cgroup2.devices.allow: c *:* m\n"
                             "  lxc.cgroup2.devices.allow = c 509:* rwm\r\n"
                             "lxc.cgroup.devices.allow: a\n"
                             "lxc.mount.entry: /dev/nvidia-uvm dev/nvidia-uvm none bind,optional 0 0\n"
                             "lxc.mount.entry = proc proc proc nodev 0 0\n"
                             "[snapshot]\n"
                             "unprivileged: 1\n";

static void both_formats_are_read_up_to_the_first_snapshot(void **state) {
    (void)state;
    LxcConfig config = lxc_parse(arena, sample);
    assert_int_equal(config.sources.n, 2);
    assert_text(config.sources.items[0].path, "/dev/dri/renderD128");
    assert_true(config.sources.items[0].is_managed && config.sources.items[1].is_optional);
    assert_int_equal(config.rules.n, 2);
    assert_int_equal(config.rules.items[0].major, 509);
    assert_int_equal(config.rules.items[0].line, 4);
    assert_int_equal(config.rules.items[1].major, LXC_ANY_MAJOR);
    assert_false(config.is_unprivileged);
    for (size_t n = 0; n < strlen(sample); n++)
        assert_in_range(lxc_parse(arena, cut_text(sample, n)).sources.n, 0, 2);
}

static void entries_are_capped(void **state) {
    (void)state;
    Buffer text = {0};
    for (int i = 0; i <= LXC_ENTRIES_MAX; i++)
        buffer_add(arena, &text, "dev0: /dev/kfd\n");
    LxcConfig config = lxc_parse(arena, buffer_text(&text));
    assert_true(config.is_cut_short);
    assert_int_equal(config.sources.n, LXC_ENTRIES_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(both_formats_are_read_up_to_the_first_snapshot),
                                       TEST(entries_are_capped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
