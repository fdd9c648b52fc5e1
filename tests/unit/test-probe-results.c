#include "health/probe-results.h"

#include <time.h>

#include "support.h"

#define DIRECTORY "/run/gpulib-probe"

enum {
    PROBE_USER = 991,
    OTHER_USER = 1500,
};

static const char *failure_at(int64_t when) {
    return arena_printf(arena,
                        "{\"findings\":[{\"code\":\"probe-failed\",\"severity\":\"error\","
                        "\"library\":\"libcuda.so.1\",\"subject\":\"GPU\",\"summary\":\"It crashed.\","
                        "\"evidence\":[\"a\\\\\\\\b\",7],\"hints\":[{\"summary\":\"Do this.\","
                        "\"commands\":[\"planted\"],\"needs_root\":true}]}],\"time\":%lld}",
                        (long long)when);
}

static StoredProbe read_results(void) {
    Host *host = tree_host((HostOptions){0});
    StoredProbe probe = stored_probe_read(host);
    host_closep(&host);
    return probe;
}

/* Only root can make a tree that is trusted. */
static void store(const char *text) {
    if (getuid() != 0)
        skip();
    tree_file(PROBE_RESULTS_PATH, text);
}

static void assert_counts(size_t n_findings, size_t n_checked, size_t n_unchecked) {
    StoredProbe probe = read_results();
    assert_int_equal(probe.findings.n, n_findings);
    assert_int_equal(probe.checked.n, n_checked);
    assert_int_equal(probe.unchecked.n, n_unchecked);
}

static void no_file_adds_nothing(void **state) {
    (void)state;
    assert_counts(0, 0, 0);
}

static void a_failure_gains_its_time_and_loses_its_commands(void **state) {
    (void)state;
    store(failure_at(time(NULL)));
    StoredProbe probe = read_results();
    require(probe.findings.n == 1);
    Finding finding = probe.findings.items[0];
    assert_int_equal(finding.cause, CAUSE_PROBE_FAILED);
    assert_text(finding.summary, "It crashed.");
    require(finding.evidence.n == 2 && finding.hints.n > 0);
    assert_text(finding.evidence.items[0], "a\\b");
    assert_non_null(starts_with(finding.evidence.items[1], "The periodic probe found this at 2"));
    _cleanup_(json_putp) json_object *shown = answer_to_json(arena, &(Answer){.findings = probe.findings});
    assert_null(strstr(json_format(shown), "planted"));
}

static void success_is_checked_and_no_device_is_not(void **state) {
    (void)state;
    long long now = time(NULL);
    store(arena_printf(arena, "{\"time\":%lld,\"findings\":[],\"checked\":[\"CUDA on GPU\"]}", now));
    assert_counts(0, 1, 0);
    store(arena_printf(arena, "{\"time\":%lld,\"findings\":[],\"checked\":[]}", now));
    assert_counts(0, 0, 1);
}

static void an_earlier_boot_is_ignored(void **state) {
    (void)state;
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    store(failure_at(time(NULL) - up.tv_sec - 5));
    assert_counts(0, 0, 0);
    store(failure_at(time(NULL) - up.tv_sec + 5));
    assert_counts(1, 0, 0);
}

static void only_root_and_the_probes_user_are_believed(void **state) {
    (void)state;
    store(failure_at(time(NULL)));
    tree_file("/etc/passwd", "gpulib-probe-not:x:1500:1500::/:\ngpulib-probe:x:991:991::/:\n");
    FOR_STRINGS (path, STRINGS(DIRECTORY, PROBE_RESULTS_PATH)) {
        assert_int_equal(chown(tree_path(path), OTHER_USER, 0), 0);
        assert_counts(0, 0, 1);
        assert_int_equal(chown(tree_path(path), PROBE_USER, 0), 0);
        assert_counts(1, 0, 0);
    }
    FOR_STRINGS (path, STRINGS("/run", DIRECTORY, PROBE_RESULTS_PATH)) {
        assert_int_equal(chmod(tree_path(path), 0775), 0);
        assert_counts(0, 0, 1);
        assert_int_equal(chmod(tree_path(path), 0755), 0);
    }

    tree_file("/etc/other.json", failure_at(time(NULL)));
    assert_int_equal(unlink(tree_path(PROBE_RESULTS_PATH)), 0);
    tree_link(PROBE_RESULTS_PATH, "/etc/other.json");
    assert_counts(0, 0, 1);
}

static void every_cut_is_unchecked(void **state) {
    (void)state;
    const char *text = failure_at(time(NULL));
    for (size_t n = 0; n < strlen(text); n++) {
        store(cut_text(text, n));
        assert_counts(0, 0, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(no_file_adds_nothing),
        TEST(a_failure_gains_its_time_and_loses_its_commands),
        TEST(success_is_checked_and_no_device_is_not),
        TEST(an_earlier_boot_is_ignored),
        TEST(only_root_and_the_probes_user_are_believed),
        TEST(every_cut_is_unchecked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
