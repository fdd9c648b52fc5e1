#include "health/driver-setup.h"

#include "formats/dpkg-database.h"
#include "formats/installer-log.h"
#include "health/branches.h"
#include "health/modules.h"
#include "index/alternatives.h"
#include "index/apt-lists.h"
#include "index/installer.h"
#include "index/system-packages.h"

enum {
    PACKAGES_MAX = 512,
};

static const DatabaseKind databases[] = {[TOOL_APT] = DATABASE_DPKG,
                                         [TOOL_DNF] = DATABASE_RPM,
                                         [TOOL_PACMAN] = DATABASE_PACMAN,
                                         [TOOL_ZYPPER] = DATABASE_RPM};

/* "535.261.03" for "3:535.261.03-1.fc40"; NULL if that is no driver's version. */
static const char *driver_version_of_package(Arena *arena, const SystemPackage *package) {
    const char *colon = strchr(package->version, ':');
    return leading_driver_version(arena, colon ? colon + 1 : package->version);
}

static bool has_marks(const Packaging *packaging, SystemPackages installed) {
    FOR_EACH (package, installed)
        if (packaging->marks && matches_any(package.name, packaging->marks))
            return true;
    return false;
}

/* Many a host has NVIDIA's repository for the toolkit alone, so that counts only where there is no driver. */
static const Packaging *find_packaging(const DriverSetup *setup, SystemPackages installed) {
    Distribution distribution = setup->system.distribution;
    const Packaging *packaging, *usual = packaging_at(distribution, 0);
    for (size_t i = 0; (packaging = packaging_at(distribution, i)); i++)
        if (has_marks(packaging, installed))
            return packaging;
    FOR_EACH (package, installed)
        if (is_tied_to_driver(usual->id, package.name) && driver_version_of_package(setup->arena, &package))
            return usual;
    for (size_t i = 0; (packaging = packaging_at(distribution, i)); i++)
        if (packaging->repository && host_glob(setup->host, packaging->repository).n > 0)
            return packaging;
    return usual;
}

const char *release_of(const DriverSetup *setup, const SystemPackage *package) {
    return is_tied_to_driver(setup->packaging->id, package->name)
               ? driver_version_of_package(setup->arena, package)
               : NULL;
}

static const char *tag_of(const DriverSetup *setup, const char *name) {
    return tag_in_name(setup->arena, setup->packaging->id, name);
}

bool is_transitional(const DriverSetup *setup, const SystemPackage *package) {
    const char *tag = tag_of(setup, package->name);
    Strings needed = *tag && setup->system.distribution == DISTRIBUTION_UBUNTU
                         ? dpkg_relation_names(setup->arena, package->depends)
                         : (Strings){0};
    FOR_EACH (name, needed)
        if (leading_number(tag_of(setup, name) + (*tag_of(setup, name) != '\0')) > leading_number(tag + 1))
            return true;
    return false;
}

/* Debian installs its series side by side, and an alternative selects one. */
static const char *selected_debian_tag(const DriverSetup *setup) {
    const Node *choice = host_directory(setup->host, ALTERNATIVES_DIRECTORY "/nvidia");
    return choice ? tag_of(setup, arena_printf(setup->arena, "-%s", choice->name)) : NULL;
}

/* That of the loaded module's release, or else of the newest. */
static const char *find_tag(const DriverSetup *setup, SystemPackages packages) {
    const char *tag = NULL, *best = NULL;
    FOR_EACH (package, packages) {
        const char *release = release_of(setup, &package);
        bool is_better = !best || (!streq_ptr(best, setup->loaded) &&
                                   (streq_ptr(release, setup->loaded) || version_compare(release, best) > 0));
        /* Some packages of a series have no tag, or lack its "-server". */
        if (is_better || (streq(release, best) && strlen(tag_of(setup, package.name)) > strlen(tag))) {
            best = release;
            tag = tag_of(setup, package.name);
        }
    }
    return tag;
}

static void find_packages(DriverSetup *setup) {
    SystemPackages installed = system_database(setup->host)->kind == databases[setup->manager->tool]
                                   ? system_packages_matching(setup->host, driver_package_names)
                                   : (SystemPackages){0};
    setup->packaging = find_packaging(setup, installed);
    SystemPackages tied = {0};
    FOR_EACH (package, installed)
        if (tied.n < PACKAGES_MAX && release_of(setup, &package) && !is_transitional(setup, &package))
            VEC_PUSH(setup->arena, tied, package);

    bool is_debians = setup->packaging->id == PACKAGING_DEBIAN;
    setup->tag = (is_debians ? selected_debian_tag(setup) : NULL) ?: find_tag(setup, tied);
    FOR_EACH (package, tied)
        if (!is_debians || streq_ptr(tag_of(setup, package.name), setup->tag))
            VEC_PUSH(setup->arena, setup->packages, package);
}

/* No simulated repair changes any of this, so all layers share it. */
const DriverSetup *driver_setup(Host *host) {
    DriverSetup *setup = host_memo(host, databases, sizeof(*setup));
    if (setup->host)
        return setup;
    *setup = (DriverSetup){host, host_arena(host), machine_system(host)};
    setup->manager = package_manager_of(setup->system.distribution);
    setup->loaded = machine_read(host).module_version;
    setup->kernel = host_options(host)->offline ? NULL : running_kernel(host);
    const char *file = setup->kernel ? nvidia_module_file(host, setup->kernel) : NULL;
    if (file)
        setup->on_disk = host_module_info(host, file);
    if (setup->manager)
        find_packages(setup);
    setup->by_installer = setup->packages.n == 0 && run_installation(host);
    return setup;
}

const char *newest_installed_release(const DriverSetup *setup) {
    const char *newest = NULL;
    FOR_EACH (package, setup->packages)
        if (!newest || version_compare(release_of(setup, &package), newest) > 0)
            newest = release_of(setup, &package);
    return newest;
}

bool is_installed_release(const DriverSetup *setup, const char *release) {
    FOR_EACH (package, setup->packages)
        if (streq_ptr(release_of(setup, &package), release))
            return true;
    return false;
}

bool has_module_package(const DriverSetup *setup) {
    FOR_EACH (package, setup->packages)
        if (is_module_package(package.name))
            return true;
    return prebuilt_modules_package(setup);
}

const char *tag_for_release(const DriverSetup *setup, const char *release) {
    unsigned branch = leading_number(release);
    SystemPackages same_branch = {0};
    FOR_EACH (package, setup->packages)
        if (leading_number(release_of(setup, &package)) == branch)
            VEC_PUSH(setup->arena, same_branch, package);
    if (setup->tag && setup->packaging->id == PACKAGING_DEBIAN)
        return setup->tag;
    return find_tag(setup, same_branch)
               ?: tag_for_branch(setup->arena, setup->packaging->id, setup->system.release, branch,
                                 branches_for(setup->host, NULL).last);
}

SystemPackages driver_offers(const DriverSetup *setup) {
    static const char key;
    struct {
        bool is_read;
        SystemPackages offers;
    } *memo = host_memo(setup->host, &key, sizeof(*memo));
    if (memo->is_read || setup->manager->tool != TOOL_APT)
        return memo->offers;
    memo->is_read = true;
    SystemPackages all = apt_driver_offers(setup->host);
    FOR_EACH (package, all)
        if (release_of(setup, &package) && !is_transitional(setup, &package))
            VEC_PUSH(setup->arena, memo->offers, package);
    return memo->offers;
}

const char *prebuilt_modules_package(const DriverSetup *setup) {
    SystemPackages all = setup->system.distribution == DISTRIBUTION_UBUNTU
                             ? system_packages_matching(setup->host, STRINGS("linux-modules-nvidia-[0-9]*"))
                             : (SystemPackages){0};
    const char *found = NULL;
    FOR_EACH (package, all)
        if (!found || !matches_any(package.name, STRINGS("*-[0-9]*.[0-9]*.[0-9]*-*")))
            found = package.name;
    return found;
}

bool kernel_has_headers(Host *host, const char *kernel) {
    return host_exists(host, arena_printf(host_arena(host), MODULES_DIRECTORY "/%s/build", kernel));
}

const char *missing_headers_package(const DriverSetup *setup, const char *kernel) {
    Arena *arena = setup->arena;
    if (!kernel || !setup->manager || kernel_has_headers(setup->host, kernel))
        return NULL;
    if (setup->manager->headers_prefix)
        return arena_printf(arena, "%s%s", setup->manager->headers_prefix, kernel);
    /* Arch's kernels leave their package's name beside their modules. */
    const char *base =
        host_read_text(setup->host, arena_printf(arena, MODULES_DIRECTORY "/%s/pkgbase", kernel));
    return base && starts_with(base, "linux")
               ? arena_printf(arena, "%s-headers", text_trim(arena, base, BLANKS))
               : NULL;
}
