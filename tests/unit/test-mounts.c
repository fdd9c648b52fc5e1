#include "host/mounts.h"

#include "support.h"

static const char mountinfo[] = "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,noexec\n"
                                "22 21 0:5 / /tmp rw - ext4 /dev/sda2 rw\n"
                                "23 22 0:6 / /tmp rw,nosuid,noexec shared:2 master:3 - tmpfs tmpfs rw\n"
                                "not a mount\n"
                                "24 21 0:7 /sub /mnt/a\\040-\\040b\\134 ro,nosuid - fuse.sshfs me:/ rw\n"
                                "25 21 0:8 / /home rw - nfs4 server:/home rw\n";

static const char *describe(const Mount *mount) {
    require(mount);
    return arena_printf(arena, "%s %s%s%s", mount->point, mount->type, mount->noexec ? " noexec" : "",
                        mount->nosuid ? " nosuid" : "");
}

static Host *host_with_mounts(HostOptions options) {
    tree_file("/proc/self/mountinfo", mountinfo);
    return tree_host(options);
}

static void points_types_and_options(void **state) {
    (void)state;
    Mounts mounts = mounts_parse(arena, mountinfo);
    Strings shown = {0};
    FOR_EACH (mount, mounts)
        VEC_PUSH(arena, shown, describe(&mount));
    assert_strings(shown,
                   "/ ext4|/tmp ext4|/tmp tmpfs noexec nosuid|/mnt/a - b\\ fuse.sshfs nosuid|/home nfs4");
}

static void an_unfinished_escape_stays_as_it_is(void **state) {
    (void)state;
    Mounts mounts = mounts_parse(arena, "1 1 0:1 / /a\\04 rw - tmpfs x rw");
    assert_text(describe(mounts.items), "/a\\04 tmpfs");
}

static void no_cut_invents_a_mount(void **state) {
    (void)state;
    Mounts whole = mounts_parse(arena, mountinfo);
    for (size_t n = 0; n < sizeof(mountinfo); n++) {
        Mounts cut = mounts_parse(arena, cut_text(mountinfo, n));
        require(cut.n <= whole.n);
        for (size_t i = 0; i < cut.n; i++) {
            assert_text(cut.items[i].point, whole.items[i].point);
            assert_int_equal(cut.items[i].noexec, whole.items[i].noexec);
            assert_non_null(starts_with(whole.items[i].type, cut.items[i].type));
        }
    }
}

static void the_deepest_and_latest_mount_holds_a_path(void **state) {
    (void)state;
    Host *host = host_with_mounts((HostOptions){0});
    assert_text(describe(host_mount_of(host, "/tmp/a.so")), "/tmp tmpfs noexec nosuid");
    assert_text(describe(host_mount_of(host, "/tmpfile")), "/ ext4");
}

static void without_a_table_no_mount_is_known(void **state) {
    (void)state;
    assert_null(host_mount_of(tree_host((HostOptions){0}), "/"));
}

static void a_public_host_stays_out_of_remote_mounts(void **state) {
    (void)state;
    tree_file("/home/a.so", "");
    Host *host = host_with_mounts((HostOptions){.public_only = true});
    assert_true(host_is_remote_mount(host, "/mnt/a - b\\"));
    assert_false(host_is_remote_mount(host, "/tmp"));
    assert_null(host_refusal(host));

    assert_false(host_exists(host, "/home/a.so"));
    assert_text(host_refusal(host), "/home");
    assert_true(host_exists(tree_host((HostOptions){0}), "/home/a.so"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(points_types_and_options),
        TEST(an_unfinished_escape_stays_as_it_is),
        TEST(no_cut_invents_a_mount),
        TEST(the_deepest_and_latest_mount_holds_a_path),
        TEST(without_a_table_no_mount_is_known),
        TEST(a_public_host_stays_out_of_remote_mounts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
