#include "formats/proc-files.h"

#include "support.h"

static const char status_text[] =
    "Name:\tUid: 0 0 0 0\nState:\tS (sleeping)\nPPid:\t41\nUid:\t1\t2\t3\t4000000000\n"
    "Gid:\t5\t6\t7\t8\nGroups:\t44 105 \nCapEff:\t0000000000000002\n";
static const char maps_text[] = "1000-2000 r--p 00000000 fe:00 11    /srv/data.bin\n"
                                "2000-3000 r-xp 00001000 fe:00 12    /opt/a b/libx.so.1 (deleted)\n"
                                "3000-4000 r-xp 00000000 00:00 0     [vdso]\n"
                                "4000-5000 r-xp 00000000 fe:00 13    /usr/lib/libc.so.6\n"
                                "5000-6000 r-xp 00002000 fe:00 13    /usr/lib/libc.so.6\n";
static const char stat_text[] = "7 (a) b) S 1 7 7 0 -1 4194560 1 0 0 0 0 0 0 0 20 0 1 0 987654 2 3\n";
static const char cgroup_text[] = "3:cpu:/\n1:name=systemd:/system.slice/a.service\n0::/other\n";
static const char map_text[] = "         0       1000          1\n         1 4000000000      65536\n";
#define ENVIRON BYTES("A=1\0B=x=y\0junk\0A=2\0")

static void the_ids_are_those_for_file_access(void **state) {
    (void)state;
    ProcessStatus status = process_status_parse(arena, status_text);
    require(status.valid && status.groups.n == 2);
    assert_int_equal(status.user, 4000000000);
    assert_int_equal(status.group, 8);
    assert_int_equal(status.groups.items[1], 105);
    assert_int_equal(status.parent, 41);
    assert_true(status.overrides_modes && !status.is_zombie);
}

static void each_file_of_code_counts_once(void **state) {
    (void)state;
    MappedFiles files = process_maps_parse(arena, maps_text);
    require(files.n == 2);
    assert_text(files.items[0].path, "/opt/a b/libx.so.1");
    assert_true(files.items[0].deleted && !files.items[1].deleted);
}

static void the_last_of_a_variable_wins(void **state) {
    (void)state;
    Environment environment = environment_of_assignments(arena, process_words_parse(arena, ENVIRON));
    assert_int_equal(environment.n, 2);
    assert_text(environment_get(environment, "A"), "2");
    assert_text(environment_get(environment, "B"), "x=y");
}

static void a_name_does_not_shift_the_fields(void **state) {
    (void)state;
    assert_int_equal(process_stat_parse(arena, stat_text).start, 987654);
    assert_text(process_cgroup_parse(arena, cgroup_text), "/system.slice/a.service");
}

static void an_id_maps_only_within_a_range(void **state) {
    (void)state;
    IdMap map = id_map_parse(arena, map_text);
    assert_int_equal(id_inside(map, 1000), 0);
    assert_int_equal(id_inside(map, 1001), UNMAPPED_ID);
    assert_int_equal(id_inside(map, 4000065535), 65536);
    assert_int_equal(id_inside(map, 4000065536), UNMAPPED_ID);
    assert_int_equal(id_inside((IdMap){0}, 44), 44);
}

static void at_every_cut(void **state) {
    (void)state;
    for (size_t n = 0; n < sizeof(map_text); n++)
        assert_true(id_map_parse(arena, cut_text(map_text, n)).n <= 2);
    for (size_t n = 0; n < sizeof(status_text); n++)
        assert_true(process_status_parse(arena, cut_text(status_text, n)).groups.n <= 2);
    for (size_t n = 0; n < sizeof(maps_text); n++)
        assert_true(process_maps_parse(arena, cut_text(maps_text, n)).n <= 3);
    for (size_t n = 0; n < sizeof(stat_text); n++)
        assert_in_range(process_stat_parse(arena, cut_text(stat_text, n)).start, 0, 987654);
    for (size_t n = 0; n < sizeof(cgroup_text); n++)
        assert_non_null(starts_with("/system.slice/a.service",
                                    process_cgroup_parse(arena, cut_text(cgroup_text, n)) ?: ""));
    for (size_t n = 0; n <= ENVIRON.size; n++)
        assert_true(process_words_parse(arena, cut_bytes(ENVIRON, n)).n <= 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_ids_are_those_for_file_access), TEST(each_file_of_code_counts_once),
        TEST(an_id_maps_only_within_a_range),    TEST(the_last_of_a_variable_wins),
        TEST(a_name_does_not_shift_the_fields),  TEST(at_every_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
