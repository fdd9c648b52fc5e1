#include "health/module-build.h"

#include "answer/finding.h"
#include "base/path.h"
#include "health/driver-choice.h"
#include "health/driver-order.h"
#include "health/installer-advice.h"
#include "host/text-excerpt.h"

#define DKMS_TREES "/var/lib/dkms/nvidia*"
#define AKMODS_KEY "/etc/pki/akmods/certs/public_key.der"

enum {
    BUILD_LOG_BYTES = 256 << 10,
    QUOTED_BYTES_MAX = 200,
};

typedef enum Maker {
    MAKER_UNKNOWN,
    MAKER_AKMODS,
    MAKER_DKMS,
    MAKER_PACKAGE, /* it comes prebuilt, or the package's own script builds it */
    MAKER_INSTALLER,
} Maker;

bool uses_akmods(Host *host) {
    return host_glob(host, "/usr/src/akmods/nvidia*-kmod.latest").n > 0;
}

/* Debian's series lie side by side, so what DKMS has may be another's; and it keeps the trees of old ones. */
static bool dkms_has_driver(const DriverSetup *setup) {
    const char *release = has_module_package(setup) ? NULL : newest_installed_release(setup);
    return host_glob(setup->host, release ? path_join(setup->arena, DKMS_TREES, release) : DKMS_TREES).n > 0;
}

static Maker maker_of(const DriverSetup *setup) {
    if (uses_akmods(setup->host))
        return MAKER_AKMODS;
    if (dkms_has_driver(setup))
        return MAKER_DKMS;
    if (setup->by_installer)
        return MAKER_INSTALLER;
    return has_module_package(setup) ? MAKER_PACKAGE : MAKER_UNKNOWN;
}

/* The most telling line, or "" if there is none or the log is of another kernel. */
static const char *keep_failure(Arena *arena, const char *log, const void *kernel) {
    if (strstr(log, " for kernel ") && !strstr(log, kernel))
        return "";
    Strings lines = text_words(arena, log, "\n");
    FOR_STRINGS (mark, STRINGS("*error:*", "*ERROR*", "*not found*", "*\\*\\*\\**"))
        FOR_EACH (line, lines)
            if (matches_any(line, STRINGS(mark)))
                return arena_printf(arena, "%.*s", QUOTED_BYTES_MAX, text_trim(arena, line, BLANKS));
    return "";
}

/* A build that failed leaves its log in build/, and one that worked moves it away. */
static bool quote_dkms_failure(Host *host, Finding *finding, const char *kernel) {
    Arena *arena = host_arena(host);
    Strings logs = host_glob(host, "/var/lib/dkms/nvidia*/*/build/make.log");
    TextExcerpt excerpt = {arena_printf(arena, "failure for %s", kernel), BUILD_LOG_BYTES, keep_failure,
                           kernel, TEXT_TAIL};
    FOR_EACH (log, logs) {
        const char *line = host_text_excerpt(host, log, excerpt);
        if (!is_empty(line)) {
            finding_add_evidence(arena, finding, "DKMS failed. %s says: %.*s", log, QUOTED_BYTES_MAX, line);
            return true;
        }
    }
    return false;
}

static const char *akmods_failure(Host *host, const char *kernel) {
    Strings logs = host_glob(host, "/var/cache/akmods/nvidia*/*.failed.log");
    FOR_EACH (log, logs)
        if (ends_with(log, arena_printf(host_arena(host), "-for-%s.failed.log", kernel)))
            return log;
    return NULL;
}

/* Its service runs `akmods --from-init`, which passes over a build that has failed before. Read in RPM
 * Fusion's akmods and akmods.service.in on 2026-12-31. */
bool akmods_builds_at_boot(Host *host, const char *kernel) {
    return uses_akmods(host) && host_glob(host, "/etc/systemd/system/*.wants/akmods.service").n > 0 &&
           kernel_has_headers(host, kernel) && !akmods_failure(host, kernel);
}

static void add_installation(Arena *arena, Hint *hint, const char *command, const char *const *names) {
    Strings packages = {0};
    FOR_STRINGS (name, names)
        VEC_PUSH(arena, packages, name);
    if (packages.n > 0)
        VEC_PUSH(arena, hint->actions, action_installing(arena, command, packages));
}

static void add_headers(const DriverSetup *setup, Hint *hint, const char *kernel) {
    const char *headers = missing_headers_package(setup, kernel);
    if (headers)
        add_installation(setup->arena, hint, setup->manager->install, STRINGS(headers));
}

/* DKMS replaces a module of another release only when it is forced to. */
static void add_dkms(const DriverSetup *setup, Hint *hint, const char *kernel, const char *release) {
    Arena *arena = setup->arena;
    Strings trees = release ? host_glob(setup->host, DKMS_TREES) : (Strings){0};
    FOR_EACH (tree, trees) {
        if (host_directory(setup->host, path_join(arena, tree, release))) {
            hint_add_managers_command(arena, hint,
                                      STRINGS("dkms", "install", "--force",
                                              path_join(arena, path_basename(tree), release), "-k", kernel));
            return;
        }
    }
    hint_add_managers_command(arena, hint, STRINGS("dkms", "autoinstall", "-k", kernel));
}

static void add_packaged_module(const DriverSetup *setup, Hint *hint, const char *kernel) {
    Arena *arena = setup->arena;
    const char *prebuilt = prebuilt_modules_package(setup);
    if (prebuilt) {
        const char *tag = setup->tag ?: tag_in_name(arena, PACKAGING_UBUNTU, prebuilt);
        bool open = strstr(prebuilt, "-open-");
        add_installation(arena, hint, setup->manager->install,
                         STRINGS(prebuilt_module_name(setup, tag, open, kernel),
                                 prebuilt_module_name(setup, tag, open, NULL)));
        return;
    }
    const char *release = newest_installed_release(setup);
    const char *module = module_package_for(setup, release);
    /* Arch's prebuilt modules are for two of its kernels, and its package for DKMS serves all. */
    if (setup->manager->tool == TOOL_PACMAN) {
        if (module && !tag_is_in_aur(PACKAGING_ARCH, setup->tag))
            add_installation(arena, hint, setup->manager->replace,
                             STRINGS(module, missing_headers_package(setup, kernel)));
        return;
    }
    Strings modules = {0};
    FOR_EACH (package, setup->packages)
        if (is_module_package(package.name))
            strings_add(arena, &modules, package.name);
    add_headers(setup, hint, kernel);
    VEC_PUSH(arena, hint->actions, order_release(setup, release, modules).action);
}

static void add_first_module(const DriverSetup *setup, Hint *hint, const char *kernel) {
    const char *release = newest_installed_release(setup);
    const char *module = release && !tag_is_in_aur(setup->packaging->id, setup->tag)
                             ? module_package_for(setup, release)
                             : NULL;
    DriverOrder order =
        module ? order_release(setup, release, strings_of_one(setup->arena, module)) : (DriverOrder){0};
    if (!module || order.availability == AVAILABILITY_NO)
        return;
    add_headers(setup, hint, kernel);
    VEC_PUSH(setup->arena, hint->actions, order.action);
}

bool add_module_build(const DriverSetup *setup, Hint *hint, const char *kernel, const char *release) {
    size_t n_before = hint->actions.n;
    switch (maker_of(setup)) {
    case MAKER_AKMODS:
        add_headers(setup, hint, kernel);
        hint_add_managers_command(setup->arena, hint, STRINGS("akmods", "--force", "--kernels", kernel));
        break;
    case MAKER_DKMS:
        add_headers(setup, hint, kernel);
        add_dkms(setup, hint, kernel, release);
        break;
    case MAKER_PACKAGE:
        add_packaged_module(setup, hint, kernel);
        break;
    case MAKER_UNKNOWN:
        add_first_module(setup, hint, kernel);
        break;
    case MAKER_INSTALLER:
        break;
    }
    return hint->actions.n > n_before;
}

static const char *building_summary(Host *host, Finding *finding, const char *tool, const char *kernel) {
    if (kernel_has_headers(host, kernel))
        return "Build the module.";
    finding_add_evidence(host_arena(host), finding,
                         "The headers of %s are not installed, so %s cannot build for it.", kernel, tool);
    return "Install the kernel's headers, and build the module.";
}

void advise_building_module(Host *host, Finding *finding, const char *kernel, const char *release) {
    const DriverSetup *setup = driver_setup(host);
    Arena *arena = setup->arena;
    Maker maker = maker_of(setup);
    const char *akmods_log = akmods_failure(host, kernel);
    if (akmods_log)
        finding_add_evidence(arena, finding, "akmods failed. Its log is %s.", akmods_log);
    if (quote_dkms_failure(host, finding, kernel))
        finding_add_hint(arena, finding, true,
                         "Update NVIDIA's driver to a release that builds for kernel %s, or stay on a kernel "
                         "that has the module.",
                         kernel);

    Hint hint = {.needs_root = true};
    if (maker == MAKER_INSTALLER)
        hint = rerun_installer_hint(
            host, arena_printf(arena, "builds the module for the kernel that is running, so boot %s first",
                               kernel));
    else if (!add_module_build(setup, &hint, kernel, release))
        hint.summary =
            arena_printf(arena,
                         "Install the package with NVIDIA's module for kernel %s; or the DKMS package and "
                         "the kernel's headers, to build it.",
                         kernel);
    else if (maker == MAKER_AKMODS || maker == MAKER_DKMS)
        hint.summary = building_summary(host, finding, maker == MAKER_AKMODS ? "akmods" : "DKMS", kernel);
    else
        hint.summary =
            arena_printf(arena, "Install the package that gives kernel %s NVIDIA's module.", kernel);
    VEC_PUSH(arena, finding->hints, hint);
}

static const SystemPackage *package_without_its_rules(const DriverSetup *setup, const char **ret_path) {
    for (size_t i = 0; i < setup->packages.n; i++)
        FOR_EACH (path, setup->packages.items[i].configuration_files)
            if (streq(path_basename(path), "nvidia-modprobe.conf") &&
                host_resolve(setup->host, path).error == ENOENT) {
                *ret_path = path;
                return &setup->packages.items[i];
            }
    return NULL;
}

/* dpkg takes a configuration file that is gone for the administrator's will, unless it is told otherwise. */
Hint *advise_restoring_rules(Host *host, Finding *finding) {
    const DriverSetup *setup = driver_setup(host);
    const char *path = NULL;
    const SystemPackage *package = package_without_its_rules(setup, &path);
    if (!package)
        return NULL;
    finding_add_evidence(setup->arena, finding, "The rules were in %s, which is gone.", path);
    Hint *hint =
        finding_add_hint(setup->arena, finding, true,
                         "Have the package %s put that file back, and load the module.", package->name);
    Action reinstall = order_reinstallation(setup, package);
    VEC_PUSH(setup->arena, reinstall.words, "--option=Dpkg::Options::=--force-confmiss");
    VEC_PUSH(setup->arena, hint->actions, reinstall);
    return hint;
}

void advise_enrolment(Host *host, Finding *finding, bool is_signed) {
    Arena *arena = host_arena(host);
    Hint *hint =
        finding_add_hint(arena, finding, true,
                         "Have the module signed, and enrol the key with mokutil. The enrolment is confirmed "
                         "on the console at the next boot; where there is no console, use the distribution's "
                         "signed module package.");
    if (uses_akmods(host)) {
        /* The key's directory is closed to users, so only ENOENT says that there is none. */
        if (host_resolve(host, AKMODS_KEY).error == ENOENT)
            hint_add_command(arena, hint, STRINGS("kmodgenca", "-a"));
        hint_add_command(arena, hint, STRINGS("mokutil", "--import", AKMODS_KEY));
        if (!is_signed)
            hint_add_managers_command(arena, hint, STRINGS("akmods", "--force", "--rebuild"));
        return;
    }
    FOR_STRINGS (key, STRINGS("/var/lib/dkms/mok.pub", "/var/lib/shim-signed/mok/MOK.der"))
        if (hint->actions.n == 0 && host_entry(host, key))
            hint_add_command(arena, hint, STRINGS("mokutil", "--import", key));
}
