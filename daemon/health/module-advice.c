/* How to get the right module into the kernel. */
#include "health/module-advice.h"

#include "base/path.h"
#include "health/branches.h"
#include "health/driver-advice.h"
#include "health/modprobe.h"
#include "health/module-build.h"
#include "health/modules.h"
#include "host/what-if.h"

#define MODULES_DISABLED "/proc/sys/kernel/modules_disabled"
#define BOOT_LISTS "/etc/modules-load.d"

static const PackageManager *manager_of(const Checkup *checkup) {
    return package_manager_of(machine_system(checkup->host).distribution);
}

void advise_new_initramfs(Checkup *checkup, Hint *hint) {
    const PackageManager *manager = manager_of(checkup);
    if (manager)
        VEC_PUSH(checkup->arena, hint->actions,
                 (Action){ACTION_RENEW_INITRAMFS,
                          .words = text_words(checkup->arena, manager->renew_initramfs, " ")});
}

void hint_add_modprobe(Arena *arena, Hint *hint, const char *module) {
    Action action = action_running(arena, ACTION_LOAD_KERNEL_MODULE, STRINGS("modprobe", module));
    action.name = module;
    VEC_PUSH(arena, hint->actions, action);
}

void advise_reading_log(Arena *arena, Finding *finding, const char *remark) {
    hint_add_inspection(arena,
                        finding_add_hint(arena, finding, true, "The kernel log has the reason. %s", remark),
                        STRINGS("dmesg"));
}

/* Makes comments of the rules. modprobe reads only names that end in .conf. A link stays as it is, since
 * Debian's belong to its alternatives. */
static void add_lifting(Checkup *checkup, Hint *hint, const char *file, ModuleRules rules) {
    Arena *arena = checkup->arena;
    const char *text = host_read_text(checkup->host, file);
    /* The rules may have been read from an excerpt, whose offsets are others. */
    ModprobeRules in_file = modprobe_parse(arena, text);
    size_t next = 0;
    Buffer lifted = {0};
    for (size_t offset = 0; text[offset];) {
        size_t length = strcspn(text + offset, "\n");
        length += text[offset + length] == '\n';
        const char *line =
            next < in_file.n && in_file.items[next].offset == offset ? in_file.items[next++].line : NULL;
        bool is_lifted = false;
        FOR_EACH (rule, rules)
            is_lifted |= streq(rule.file, file) && streq_ptr(rule.says.line, line);
        buffer_add(arena, &lifted, is_lifted ? "#" : "");
        buffer_append(arena, &lifted, text + offset, length);
        offset += length;
    }
    const char *path =
        host_entry(checkup->host, file)->target ? host_resolve(checkup->host, file).node->path : file;
    VEC_PUSH(
        arena, hint->actions,
        (Action){ACTION_MOVE_FILE, .path = path, .value = host_unused_path(checkup->host, path, ".before")});
    VEC_PUSH(
        arena, hint->actions,
        (Action){ACTION_WRITE_FILE, .path = path, .value = text_trim(arena, buffer_text(&lifted), "\n")});
}

static void advise_lifting(Checkup *checkup, Finding *finding, ModuleRule first, const char *module) {
    Arena *arena = checkup->arena;
    ModuleRules rules = rules_against_module(checkup->host, module);
    Strings files = {0};
    Strings options = {0};
    bool needs_reboot = streq(first.file, KERNEL_COMMAND_LINE);
    if (needs_reboot)
        VEC_PUSH(arena, options, first.says.line);
    FOR_EACH (rule, rules) {
        bool is_option = streq(rule.file, KERNEL_COMMAND_LINE);
        strings_add(arena, is_option ? &options : &files, is_option ? rule.says.line : rule.file);
        needs_reboot |= rule.is_the_kernels;
    }
    const char *in_files = arena_printf(
        arena,
        "Take the rules against %s out of %s, or switch the GPU on with the tool that wrote them "
        "(prime-select, envycontrol). ",
        module, strings_join(arena, files, " and "));
    Hint *hint = finding_add_hint(
        arena, finding, true, "%s%s", files.n > 0 ? in_files : "",
        needs_reboot ? arena_printf(arena, "Take %s out of the boot loader's settings, and then reboot.",
                                    strings_join(arena, options, " and "))
                     : "Then load the module.");
    hint->needs_reboot = needs_reboot;
    FOR_EACH (file, files)
        if (!host_resolve(checkup->host, file).root_only || !host_read_text(checkup->host, file))
            return;
    FOR_EACH (file, files)
        add_lifting(checkup, hint, file, rules);
    if (files.n > 0)
        advise_new_initramfs(checkup, hint);
    if (!needs_reboot)
        hint_add_modprobe(arena, hint, module);
}

void report_rule(Checkup *checkup, ModuleRule rule, const char *module, const char *library) {
    Finding *finding = findings_add(checkup->arena, &checkup->findings,
                                    (Finding){CAUSE_MODULE_BLACKLISTED, SEVERITY_ERROR, library, rule.file},
                                    "%s keeps the %s module from loading.", rule.file, module);
    finding_add_evidence(checkup->arena, finding, "It says: %s", rule.says.line);
    advise_lifting(checkup, finding, rule, module);
}

/* systemd sets the kernel's parameters only after it has loaded the modules of modules-load.d. */
bool check_loading_is_disabled(Checkup *checkup, const char *const *modules, const char *library) {
    Arena *arena = checkup->arena;
    if (!leading_number(host_read_kernel_text(checkup->host, MODULES_DISABLED) ?: ""))
        return false;
    Strings names = {0};
    const char *missing = modules[0];
    FOR_STRINGS (module, modules) {
        VEC_PUSH(arena, names, module);
        missing = module_is_loaded(checkup->host, missing) ? module : missing;
    }
    Finding *finding =
        findings_add(arena, &checkup->findings,
                     (Finding){CAUSE_MODULE_NOT_LOADED, SEVERITY_ERROR, library, MODULES_DISABLED},
                     "The module %s is not loaded, and the kernel loads no more modules.", missing);
    finding_add_evidence(arena, finding, "kernel.modules_disabled is 1, which only a reboot undoes.");
    Hint *hint = finding_add_hint(
        arena, finding, true, "Have it loaded at boot, before that setting takes effect, and then reboot.");
    hint->needs_reboot = true;
    const char *path = arena_printf(arena, BOOT_LISTS "/gpulib-%s.conf", modules[0]);
    if (!host_directory(checkup->host, BOOT_LISTS))
        VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = BOOT_LISTS});
    if (!host_entry(checkup->host, path))
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_WRITE_FILE, .path = path, .value = strings_join(arena, names, "\n")});
    return true;
}

/* By the file's path, since modinfo does not follow the rules that lead to a module of another name. */
static void advise_comparing(Checkup *checkup, Finding *finding, const char *path,
                             const char *library_version) {
    Hint *hint = finding_add_hint(
        checkup->arena, finding, path && !(host_resolve(checkup->host, path).node->mode & S_IROTH),
        "See which version the kernel module on the disk has. If it is %s like the library, reboot. "
        "If it is not, install the libraries and the module from one driver release.",
        library_version);
    if (path)
        hint_add_inspection(checkup->arena, hint, STRINGS("/sbin/modinfo", "-F", "version", path));
}

static void advise_holding_driver(Checkup *checkup, Finding *finding) {
    const PackageManager *manager = manager_of(checkup);
    if (manager && manager->how_to_hold)
        finding_add_hint(checkup->arena, finding, true,
                         "To keep unattended upgrades from doing this again, %s, and upgrade the driver when "
                         "you can reboot.",
                         manager->how_to_hold);
}

static bool is_worth_building(Host *host, const char *kernel, const char *release) {
    return host_directory(host, path_join(host_arena(host), MODULES_DIRECTORY, kernel)) &&
           is_installed_release(driver_setup(host), release) &&
           branches_contain(branches_for(host, NULL), leading_number(release));
}

void explain_version_mismatch(Checkup *checkup, Finding *finding, const char *library,
                              const char *library_version) {
    Arena *arena = checkup->arena;
    const char *loaded = checkup->machine->module_version;
    const char *release = running_kernel(checkup->host);
    const char *path = release ? nvidia_module_file(checkup->host, release) : NULL;
    const char *on_disk = path ? host_module_info(checkup->host, path).version : NULL;

    if (on_disk)
        finding_add_evidence(arena, finding, "The module on the disk, %s, is %s.", path, on_disk);
    if (on_disk && next_module_loses_card(checkup->host)) {
        finding_add_evidence(arena, finding,
                             "That module cannot drive this machine's GPU, so a reboot would lose it.");
        advise_driver_for_card(checkup->host, finding, NULL);
    } else if (on_disk && (!streq(on_disk, library_version) || has_packages_beside(checkup->host, on_disk))) {
        advise_one_release(checkup->host, finding, library, library_version);
    } else if (on_disk && was_there_at_boot(checkup->host, path)) {
        finding->cause = CAUSE_STALE_INITRAMFS;
        finding_add_evidence(
            arena, finding,
            "That file was there before this boot, so the old module must have come from the initramfs.");
        Hint *hint = finding_add_hint(arena, finding, true, "Rebuild the initramfs, and then reboot.");
        hint->needs_reboot = true;
        advise_new_initramfs(checkup, hint);
    } else if (on_disk) {
        finding_add_hint(arena, finding, true,
                         "Reboot: the driver was upgraded, and the old module is still in memory.")
            ->needs_reboot = true;
        advise_holding_driver(checkup, finding);
    } else if (release && !path && kernels_with_nvidia_module(checkup->host).n > 0) {
        finding_add_evidence(arena, finding, "The running kernel, %s, no longer has a module on the disk.",
                             release);
        finding_add_hint(arena, finding, true,
                         "If a new kernel came with the new driver, reboot into it. Otherwise install the "
                         "libraries of %s.",
                         loaded);
    } else if (release && !path && is_worth_building(checkup->host, release, library_version)) {
        finding_add_evidence(arena, finding, "The packages are of %s, and have no module for this kernel.",
                             library_version);
        advise_building_module(checkup->host, finding, release, library_version);
        Hint *hint = &VEC_LAST(finding->hints);
        hint->summary = arena_printf(arena, "%s Then reboot.", hint->summary);
        hint->needs_reboot = true;
    } else {
        advise_comparing(checkup, finding, path, library_version);
    }
}
