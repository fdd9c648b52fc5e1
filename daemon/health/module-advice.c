/* How to get the right module built, and into the kernel. */
#include "base/escape.h"
#include "base/path.h"
#include "health/checkup.h"
#include "health/modules.h"

enum {
    BUILD_LOG_BYTES = 256 << 10,
    QUOTED_BYTES_MAX = 200,
};

static const PackageManager *manager_of(const Checkup *checkup) {
    return package_manager_of(machine_system(checkup->host).distribution);
}

bool demands_signatures(Host *host) {
    const char *enforce = host_read_kernel_text(host, "/sys/module/module/parameters/sig_enforce");
    const char *lockdown = host_read_kernel_text(host, "/sys/kernel/security/lockdown");
    return (enforce && *enforce == 'Y') || (lockdown && strchr(lockdown, '[') && !strstr(lockdown, "[none]"));
}

bool has_setuid_nvidia_helper(Host *host) {
    const Node *helper = host_resolve(host, NVIDIA_HELPER).node;
    return helper && helper->uid == 0 && (helper->mode & S_ISUID);
}

/* A build that failed leaves its log in build/, and one that worked moves it away. */
static bool quote_failed_build(Checkup *checkup, Finding *finding, const char *release) {
    Strings logs = host_glob(checkup->host, "/var/lib/dkms/nvidia*/*/build/make.log");
    FOR_EACH (log, logs) {
        const char *text = host_read_tail(checkup->host, log, BUILD_LOG_BYTES);
        if (!text || (strstr(text, " for kernel ") && !strstr(text, release)))
            continue;
        Strings lines = text_words(checkup->arena, text, "\n");
        FOR_STRINGS (mark, STRINGS("*error:*", "*ERROR*", "*not found*", "*\\*\\*\\**")) {
            FOR_EACH (line, lines) {
                if (matches_any(line, STRINGS(mark))) {
                    finding_add_evidence(checkup->arena, finding, "DKMS failed. %s says: %.*s", log,
                                         QUOTED_BYTES_MAX, text_trim(checkup->arena, line, BLANKS));
                    return true;
                }
            }
        }
    }
    return false;
}

void advise_building_module(Checkup *checkup, Finding *finding, const char *release) {
    Arena *arena = checkup->arena;
    const PackageManager *manager = manager_of(checkup);

    bool has_headers =
        host_exists(checkup->host, arena_printf(arena, MODULES_DIRECTORY "/%s/build", release));
    bool uses_dkms = host_glob(checkup->host, "/var/lib/dkms/nvidia*").n > 0;

    if (quote_failed_build(checkup, finding, release))
        finding_add_hint(arena, finding, true,
                         "Update NVIDIA's driver to a release that builds for kernel %s, or stay on a kernel "
                         "that has the module.",
                         release);
    if (!uses_dkms) {
        finding_add_hint(arena, finding, true,
                         "Install the package with NVIDIA's module for kernel %s; or the DKMS package and "
                         "the kernel's headers, to build it.",
                         release);
        return;
    }

    if (!has_headers)
        finding_add_evidence(arena, finding,
                             "The headers of %s are not installed, so DKMS cannot build for it.", release);
    Hint *hint = finding_add_hint(arena, finding, true,
                                  has_headers ? "Build the module."
                                              : "Install the kernel's headers, and build the module.");
    if (!has_headers && manager && manager->headers_prefix)
        VEC_PUSH(arena, hint->actions,
                 action_installing(
                     arena, manager->install,
                     strings_of_one(arena, arena_printf(arena, "%s%s", manager->headers_prefix, release))));
    hint_add_command(arena, hint, STRINGS("dkms", "autoinstall", "-k", release));
}

void advise_new_initramfs(Checkup *checkup, Hint *hint) {
    const PackageManager *manager = manager_of(checkup);
    if (manager)
        VEC_PUSH(checkup->arena, hint->actions,
                 (Action){ACTION_RENEW_INITRAMFS,
                          .words = text_words(checkup->arena, manager->renew_initramfs, " ")});
}

/* A packaged module keeps the time of its build, so there only the inode's own time tells when it came. */
static bool was_there_at_boot(Host *host, const char *path) {
    const Node *file = host_resolve(host, path).node;
    return (strstr(path, "/dkms/") ? file->modified : file->changed) < host_facts(host)->booted;
}

static void advise_holding_driver(Checkup *checkup, Finding *finding) {
    const PackageManager *manager = manager_of(checkup);
    if (manager && manager->how_to_hold)
        finding_add_hint(checkup->arena, finding, true,
                         "To keep unattended upgrades from doing this again, %s, and upgrade the driver when "
                         "you can reboot.",
                         manager->how_to_hold);
}

void explain_version_mismatch(Checkup *checkup, Finding *finding, const char *library_version) {
    Arena *arena = checkup->arena;
    const char *loaded = checkup->machine->module_version;
    const char *release = running_kernel(checkup->host);
    const char *path = release ? nvidia_module_file(checkup->host, release) : NULL;
    const char *on_disk = path ? host_module_info(checkup->host, path).version : NULL;

    if (on_disk)
        finding_add_evidence(arena, finding, "The module on the disk, %s, is %s.", path, on_disk);
    if (on_disk && streq(on_disk, library_version) && was_there_at_boot(checkup->host, path)) {
        finding->cause = CAUSE_STALE_INITRAMFS;
        finding_add_evidence(
            arena, finding,
            "That file was there before this boot, so the old module must have come from the initramfs.");
        Hint *hint = finding_add_hint(arena, finding, true, "Rebuild the initramfs, and then reboot.");
        hint->needs_reboot = true;
        advise_new_initramfs(checkup, hint);
    } else if (streq_ptr(on_disk, library_version)) {
        finding_add_hint(arena, finding, true,
                         "Reboot: the driver was upgraded, and the old module is still in memory.")
            ->needs_reboot = true;
        advise_holding_driver(checkup, finding);
    } else if (on_disk) {
        finding_add_hint(arena, finding, true,
                         "Install the libraries and the module from one driver release: the libraries of %s, "
                         "or the module of %s. "
                         "Restarting the machine alone would not help.",
                         on_disk, library_version);
    } else if (release && !path && kernels_with_nvidia_module(checkup->host).n > 0) {
        finding_add_evidence(arena, finding, "The running kernel, %s, no longer has a module on the disk.",
                             release);
        finding_add_hint(arena, finding, true,
                         "If a new kernel came with the new driver, reboot into it. Otherwise install the "
                         "libraries of %s.",
                         loaded);
    } else {
        Hint *hint = finding_add_hint(
            arena, finding, false,
            "See which version the kernel module on the disk has. If it is %s like the library, reboot. "
            "If it is not, install the libraries and the module from one driver release.",
            library_version);
        hint_add_inspection(arena, hint, STRINGS("/sbin/modinfo", "-F", "version", "nvidia"));
    }
}
