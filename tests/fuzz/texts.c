/* Settings, manifests and logs. */
#include "base/kmsg.h"
#include "formats/dpkg-database.h"
#include "formats/dpkg-relations.h"
#include "formats/installer-log.h"
#include "formats/kernel-log.h"
#include "formats/link-group.h"
#include "formats/lxc.h"
#include "formats/manifest.h"
#include "formats/modprobe.h"
#include "formats/modulefile.h"
#include "formats/nvidia-require.h"
#include "formats/package-log.h"
#include "formats/proc-files.h"
#include "formats/python-metadata.h"
#include "formats/settings.h"
#include "formats/unit-file.h"
#include "host/mounts.h"
#include "monitor/policy.h"
#include "parsers.h"

#define CODE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz._:-/" DIGITS

void fuzz_configuration(Arena *arena, Input input) {
    Configuration configuration = configuration_default();
    configuration_parse(arena, &configuration, "gpulibd.conf", input.bytes);
    promise(configuration.check_seconds > 0 && configuration.history_bytes > 0);
    FOR_EACH (directory, configuration.extra_directories)
        promise(directory[0] == '/');
    const char *expected = expectations_format(arena, &configuration.expectations);
    Expectations handed = expectations_parse(arena, expected);
    promise(streq(expected, expectations_format(arena, &handed)));
    /* The status cuts a complaint there. */
    FOR_EACH (complaint, configuration.complaints)
        promise(*complaint.place && *complaint.text);
    FOR_EACH (silence, configuration.silences)
        configuration_silences(&configuration, silence.cause, "/usr/lib/libcuda.so.1", "libcuda.so.1");
}

void fuzz_unit_file(Arena *arena, Input input) {
    Settings settings = {0};
    unit_file_parse(arena, input.text, "Service", &settings);
    FOR_EACH (setting, settings)
        touch_all(unit_words(arena, setting.value));
    touch_all(environment_file_parse(arena, input.text));
    touch_all(key_file_groups(arena, input.text));
    touch_all(key_file_list(arena, input.text, "Service", "Environment"));

    /* systemd undoes the doubling of % later. */
    Strings words = unit_words(arena, unit_quote(arena, input.text));
    promise(words.n == 1 && streq(words.items[0], text_replace(arena, input.text, "%", "%%")));
}

void fuzz_settings(Arena *arena, Input input) {
    LdConfLines lines = ld_conf_parse(arena, input.text);
    FOR_EACH (line, lines)
        promise(!is_empty(line.text));
    touch_all(ld_preload_parse(arena, input.text));
    touch_all(shebang_parse(arena, input.bytes));
    touch(os_release_value(arena, input.text, "ID"));
    touch(module_version_parse(arena, input.text));
    LxcConfig container = lxc_parse(arena, input.text);
    FOR_EACH (source, container.sources)
        promise(*source.path == '/');
    FOR_EACH (rule, container.rules)
        promise(rule.key && rule.line > 0 && rule.major >= LXC_ANY_MAJOR);
    ModprobeRules rules = modprobe_parse(arena, input.text);
    FOR_EACH (rule, rules)
        promise(rule.name && rule.line && (rule.value || rule.command == MODPROBE_BLACKLIST) &&
                rule.offset < strlen(input.text));
    InstallSteps steps = modprobe_parse_install(arena, input.text);
    FOR_EACH (step, steps) {
        promise((step.kind == INSTALL_MODPROBE) == (step.modules.n > 0));
        touch_all(step.modules);
    }
}

void fuzz_modulefile(Arena *arena, Input input) {
    Environment environment = environment_with(arena, (Environment){0}, "HOME", "/home/ada");
    FOR_STRINGS (path, STRINGS("/modules/cuda/12.2", "/modules/cuda/12.2.lua")) {
        Modulefile module = modulefile_parse(arena, input.text, path, "cuda/12.2", environment);
        const Strings lists[] = {module.prepended,     module.appended,  module.module_paths,
                                 module.prerequisites, module.conflicts, module.prefixes};
        FOR_ROWS (list, lists)
            touch_all(*list);
    }
}

static void check_manifest(Manifest manifest) {
    promise(!manifest.library != !manifest.flaw);
    promise(!manifest.library || *manifest.library);
    touch(manifest.meant);
}

void fuzz_manifest(Arena *arena, Input input) {
    for (int flag = 0; flag <= 1; flag++) {
        check_manifest(icd_file_parse(arena, input.bytes, flag));
        check_manifest(json_manifest_parse(arena, input.bytes, flag, true));
        check_manifest(json_manifest_parse(arena, input.bytes, flag, false));
        touch(json_manifest_syntax(arena, input.bytes, flag).flaw);
        Layers layers = layer_manifest_parse(arena, input.bytes, flag);
        FOR_EACH (layer, layers) {
            promise(layer.name && !is_empty(layer.library));
            touch(layer.enabling_value);
            touch(layer.disabling_variable);
        }
    }
}

void fuzz_python_metadata(Arena *arena, Input input) {
    RecordedFiles files = record_parse(arena, input.text);
    FOR_EACH (file, files)
        promise(strstr(file.path, ".so"));
    Requirements requirements = requirements_parse(arena, input.text);
    FOR_EACH (requirement, requirements) {
        promise(streq(package_normal_name(arena, requirement.name), requirement.name));
        touch(requirement.pinned);
    }
    touch(assigned_value(arena, input.text, "cuda"));
    PathEntries entries = pth_parse(arena, input.text);
    FOR_EACH (entry, entries)
        promise(*entry.path && !strchr(entry.path, '\n'));
    Strings listed = conda_record_list(arena, input.text, "files");
    FOR_EACH (file, listed)
        promise(strstr(input.text, file));
}

/* The code is shown to every user, so no free text may get into it. */
static void check_event(Span message) {
    KernelEvent event = kernel_event_parse(message);
    promise(event.kind < KERNEL_KIND_COUNT);
    promise(!event.code[strspn(event.code, CODE_CHARACTERS)]);
    promise(!event.file[strspn(event.file, CODE_CHARACTERS)]);
    touch(event.qualifier);
}

void fuzz_kernel_log(Arena *arena, Input input) {
    (void)arena;
    check_event(input.bytes);
    check_event(kmsg_line_parse(input.text).message);
}

void fuzz_package_log(Arena *arena, Input input) {
    PackageLogParser *const parsers[] = {dpkg_log_parse, pacman_log_parse, dnf_log_parse, dnf5_log_parse,
                                         zypper_log_parse};
    FOR_ROWS (parse, parsers) {
        PackageChanges changes = (*parse)(arena, input.text);
        FOR_EACH (change, changes)
            promise(change.package && (change.old_version || change.version));
    }
    PackageRunParser *const run_parsers[] = {apt_runs_parse, dnf_runs_parse};
    FOR_ROWS (parse, run_parsers) {
        PackageRuns runs = (*parse)(arena, input.text);
        FOR_EACH (run, runs)
            promise(!run.is_open || run.last == run.begun);
    }
    pacman_progress_parse(arena, input.text);
}

void fuzz_dpkg_database(Arena *arena, Input input) {
    SystemPackages packages = dpkg_status_parse(arena, input.text);
    FOR_EACH (package, packages) {
        promise(*package.name && package.version && package.architecture && package.source);
        touch_all(package.configuration_files);
        touch_all(dpkg_relation_names(arena, package.depends));
        promise(dpkg_version_compare(arena, package.version, package.version) == 0);
        dpkg_lacks_dependency(arena, packages, &package);
        touch_all(dpkg_rivals_of(arena, packages, package.name));
    }
    SystemPackages offers = apt_list_parse(arena, input.text, STRINGS("*"));
    FOR_EACH (offer, offers)
        promise(*offer.name && offer.version && offer.depends && offer.provides);
    SystemPackages kept = dpkg_status_parse(arena, dpkg_stanzas_abridge(arena, input.text, NULL));
    promise(kept.n == packages.n);
    for (size_t i = 0; i < kept.n; i++)
        promise(streq(kept.items[i].depends, packages.items[i].depends));
    Diversions diversions = dpkg_diversions_parse(arena, input.text);
    FOR_EACH (diversion, diversions)
        promise(diversion.path[0] == '/' && diversion.destination[0] == '/');
    const LinkGroup *group = link_group_parse(arena, "nvidia", input.text);
    for (size_t i = 0; group && i < group->choices.n; i++)
        promise(group->choices.items[i].files.n == group->links.n);
}

void fuzz_nvidia_require(Arena *arena, Input input) {
    RequireFacts facts = {"12.2", "535.183.01", "8.0", "tesla"};
    RequireResult result = nvidia_require_judge(input.text, facts);
    /* One more alternative can only help. */
    const char *more = arena_printf(arena, "%s cuda>=12", input.text);
    promise(result != REQUIRE_MET || nvidia_require_judge(more, facts) == REQUIRE_MET);
}

void fuzz_proc_files(Arena *arena, Input input) {
    process_status_parse(arena, input.text);
    id_inside(id_map_parse(arena, input.text), 0);
    process_stat_parse(arena, input.text);
    touch(process_cgroup_parse(arena, input.text));
    environment_of_assignments(arena, process_words_parse(arena, input.bytes));
    MappedFiles files = process_maps_parse(arena, input.text);
    FOR_EACH (file, files)
        promise(file.path[0] == '/');
    Mounts mounts = mounts_parse(arena, input.text);
    FOR_EACH (mount, mounts)
        promise(mount.point && mount.type);
}

void fuzz_installer_log(Arena *arena, Input input) {
    InstallerLog log = installer_log_parse(arena, input.text);
    promise(!log.version || strspn(log.version, DIGITS ".") == strlen(log.version));
    FOR_EACH (path, log.installed)
        promise(*path == '/' && !strchr(path, '\n'));
}
