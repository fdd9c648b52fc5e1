#include "formats/dpkg-database.h"

#include "formats/dpkg-relations.h"
#include "index/dpkg.h"
#include "index/system-packages.h"
#include "support.h"

static const char status[] = "Package: libcuda1\n"
                             "Status: hold ok installed\n"
                             "Architecture: amd64\n"
                             "Source: nvidia-graphics-drivers (535.1-1)\n"
                             "Version: 535.1-1+b1\n"
                             "Depends: nvidia-support, libc6:any (>= 2.7) | libc7\n"
                             "Pre-Depends: nvidia-legacy-check\n"
                             "Description: a library\n"
                             " Package: not-a-field\n"
                             "\n"
                             "Package: mesa-opencl-icd\n"
                             "Status: deinstall ok config-files\n"
                             "Conffiles:\n"
                             " /etc/OpenCL/vendors/mesa.icd 0f1e\n"
                             " /etc/with blank 0f1e obsolete\n"
                             "\n"
                             "Package: libcuda1\n"
                             "Status: install reinstreq unpacked\n"
                             "Architecture: i386\n";
static const char diversions[] = "/lib/libGL.so.1\n/lib/mesa/libGL.so.1\nglx-diversions\n/bin/a\n/bin/b\n:\n";

static void each_stanza_is_a_package(void **state) {
    (void)state;
    SystemPackages packages = dpkg_status_parse(arena, status);
    require(packages.n == 3);
    assert_text(packages.items[0].name, "libcuda1");
    assert_text(packages.items[0].version, "535.1-1+b1");
    assert_text(packages.items[0].source, "nvidia-graphics-drivers");
    assert_true(packages.items[0].is_held && packages.items[0].state == PACKAGE_INSTALLED);
    assert_strings(dpkg_relation_names(arena, packages.items[0].depends),
                   "nvidia-support|libc6|libc7|nvidia-legacy-check");
    assert_true(packages.items[1].is_unwanted && packages.items[1].state == PACKAGE_REMOVED);
    assert_strings(packages.items[1].configuration_files, "/etc/OpenCL/vendors/mesa.icd|/etc/with blank");
    assert_int_equal(packages.items[2].state, PACKAGE_HALF_INSTALLED);
}

static void a_list_yields_the_stanzas_that_were_asked_for(void **state) {
    (void)state;
    static const char list[] = "Package: bash\nVersion: 5.2\nDescription: a\n Package: libcuda9\n\n\n"
                               "Package: libcuda1\nVersion: 535.1-1\nDepends: a (= 1),\n b\n\n"
                               "Package: libcuda1\nVersion: 535.2-1";
    SystemPackages offers = apt_list_parse(arena, list, STRINGS("libcuda*"));
    require(offers.n == 2);
    assert_strings(dpkg_relation_names(arena, offers.items[0].depends), "a|b");
    assert_text(offers.items[1].version, "535.2-1");
    for (size_t n = 0; n <= strlen(list); n++) {
        SystemPackages cut = apt_list_parse(arena, cut_text(list, n), STRINGS("libcuda?"));
        for (size_t i = 0; i < cut.n; i++)
            assert_true(i < offers.n && starts_with(offers.items[i].version, cut.items[i].version));
    }
}

static const char *in_full(SystemPackages packages) {
    Buffer text = {0};
    FOR_EACH (p, packages)
        buffer_add(arena, &text,
                   arena_printf(arena, "%s|%s|%s|%u|%s|%d%d%d|%s|%s|%s|%s\n", p.name, p.version,
                                p.architecture, p.state, p.source, p.has_failed, p.is_held, p.is_unwanted,
                                p.depends, p.provides, p.conflicts,
                                strings_join(arena, p.configuration_files, ",")));
    return buffer_text(&text);
}

static void abridged_stanzas_mean_the_same_at_every_cut(void **state) {
    (void)state;
    const char *whole = arena_printf(arena, "%sProvides: a\nConflicts: b\nBreaks: c\n", status);
    for (size_t n = 0; n <= strlen(whole); n++) {
        const char *text = cut_text(whole, n);
        const char *abridged = dpkg_stanzas_abridge(arena, text, NULL);
        assert_null(strstr(abridged, "a library"));
        assert_text(in_full(dpkg_status_parse(arena, abridged)), in_full(dpkg_status_parse(arena, text)));
        assert_text(
            in_full(apt_list_parse(arena, dpkg_stanzas_abridge(arena, text, STRINGS("lib*")), STRINGS("*"))),
            in_full(apt_list_parse(arena, text, STRINGS("lib*"))));
    }
}

static void a_cut_invents_nothing(void **state) {
    (void)state;
    SystemPackages whole = dpkg_status_parse(arena, status);
    for (size_t n = 0; n <= strlen(status); n++) {
        SystemPackages packages = dpkg_status_parse(arena, cut_text(status, n));
        for (size_t i = 0; i < packages.n; i++) {
            assert_text(packages.items[i].name, whole.items[i].name);
            assert_int_equal(packages.items[i].state, whole.items[i].state);
        }
    }
    for (size_t n = 0; n <= strlen(diversions); n++) {
        Diversions cut = dpkg_diversions_parse(arena, cut_text(diversions, n));
        assert_true(cut.n == 0 || streq(cut.items[0].package, "glx-diversions"));
        assert_int_equal(cut.n == 2, n == strlen(diversions));
    }
}

static void the_journal_outranks_the_status_file(void **state) {
    (void)state;
    tree_file("/var/lib/dpkg/status", status);
    tree_file("/var/lib/dpkg/updates/0000",
              "Package: libcuda1\nStatus: install ok unpacked\nArchitecture: amd64\nVersion: 535.2-1\n");
    tree_file("/var/lib/dpkg/updates/tmp.i", "Package: unwritten\nStatus: install ok unpacked\n");
    Host *host = tree_host((HostOptions){0});
    assert_int_equal(system_packages_matching(host, STRINGS("*")).n, 2);
    const SystemPackage *package = system_package_named(host, "libcuda1:amd64");
    require(package);
    assert_text(package->version, "535.2-1");
    assert_int_equal(package->state, PACKAGE_UNCONFIGURED);
    assert_null(system_package_named(host, "mesa-opencl-icd"));
}

static void a_diversion_spares_its_own_package(void **state) {
    (void)state;
    tree_file("/var/lib/dpkg/diversions", diversions);
    Host *host = tree_host((HostOptions){0});
    assert_text(dpkg_diverted_path(host, "libgl1:amd64", "/lib/libGL.so.1"), "/lib/mesa/libGL.so.1");
    assert_text(dpkg_diverted_path(host, "glx-diversions", "/lib/libGL.so.1"), "/lib/libGL.so.1");
    assert_text(dpkg_diverted_path(host, "any", "/bin/a"), "/bin/b");
}

/* Ascending, as `dpkg --compare-versions` has them. */
static void versions_are_in_the_order_of_dpkg(void **state) {
    (void)state;
    static const char *const versions[] = {"1.0~rc1", "1.0",   "1.0-1~deb12u1", "1.0-1", "1.0-1+b1", "1.0-10",
                                           "1.0a",    "1.0+a", "1.09",          "1.10",  "1:0.1"};
    FOR_ROWS (a, versions)
        FOR_ROWS (b, versions) {
            int order = dpkg_version_compare(arena, *a, *b);
            assert_true(a < b ? order < 0 : a > b ? order > 0 : order == 0);
        }
}

static void a_dependency_is_met_by_a_name_or_by_what_provides_it(void **state) {
    (void)state;
    SystemPackages packages = dpkg_status_parse(
        arena, "Package: a\nStatus: install ok installed\nVersion: 2\nProvides: any, exact (= 3)\n\n"
               "Package: gone\nStatus: deinstall ok config-files\nVersion: 1\n");
    static const char met[] = "a:any (>= 2), a (<< 3), gone | any, exact (= 3)";
    assert_false(dpkg_lacks_dependency(arena, packages, &(SystemPackage){"b", .depends = met}));
    FOR_STRINGS (unmet, STRINGS("a (>> 2)", "a, gone", "any (>= 1)", "exact (= 2)"))
        assert_true(dpkg_lacks_dependency(arena, packages, &(SystemPackage){"b", .depends = unmet}));
    for (size_t n = 0; n <= strlen(met); n++) {
        bool lacks =
            dpkg_lacks_dependency(arena, packages, &(SystemPackage){"b", .depends = cut_text(met, n)});
        assert_true(n == 0 || met[n] != ',' || !lacks);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(versions_are_in_the_order_of_dpkg),
                                       TEST(a_dependency_is_met_by_a_name_or_by_what_provides_it),
                                       TEST(each_stanza_is_a_package),
                                       TEST(a_cut_invents_nothing),
                                       TEST(abridged_stanzas_mean_the_same_at_every_cut),
                                       TEST(a_list_yields_the_stanzas_that_were_asked_for),
                                       TEST(the_journal_outranks_the_status_file),
                                       TEST(a_diversion_spares_its_own_package)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
