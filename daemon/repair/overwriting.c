#include "repair/overwriting.h"

#include "attempt/hardware.h"
#include "base/path.h"
#include "catalog/families.h"
#include "health/branches.h"
#include "health/driver-order.h"
#include "health/installer-advice.h"
#include "index/alternatives.h"
#include "index/owners.h"
#include "loader/file-strings.h"
#include "repair/alternatives.h"
#include "repair/plan.h"

static const char *const system_directories[] = {"/usr/lib", "/usr/lib32", "/usr/lib64",
                                                 "/usr/lib/*-linux-gnu", NULL};

/* Elsewhere the driver comes from outside, whatever has been installed. */
static bool has_own_driver(const Inquiry *inquiry) {
    const Machine *machine = inquiry_machine(inquiry);
    return !machine->container && !machine->wsl && !machine->tegra;
}

/* The driver's file that does not fit the module, or that lacks what it needs; or NULL. */
static const Library *misfit_in(const Symptomatic *symptomatic) {
    const Fault *fault = &symptomatic->diagnosis->fault;
    const Object *object = fault->suspect ?: fault->victim;
    bool is_misfit = fault_is(fault, CAUSE_DRIVER_VERSION_MISMATCH) ||
                     fault_is(fault, CAUSE_MIXED_VERSIONS) || fault->kind == FAULT_LOOKUP ||
                     fault->kind == FAULT_VERSION || fault->kind == FAULT_SYMBOL;
    return is_misfit && object && object->library.elf && object->library.resolution.root_only &&
                   has_role(library_name(&object->library), ROLE_NVIDIA_DRIVER) &&
                   has_own_driver(symptomatic->diagnosis->attempt->inquiry)
               ? &object->library
               : NULL;
}

static const char *release_to_keep(const DriverSetup *setup) {
    return is_installed_release(setup, setup->loaded) ? setup->loaded : newest_installed_release(setup);
}

static void add_reinstallation(const DriverSetup *setup, Hint *hint) {
    VEC_PUSH(setup->arena, hint->actions,
             order_release(setup, release_to_keep(setup), installed_names(setup)).action);
}

/* The groups of which a link of the driver's now leads past /etc/alternatives. */
static void add_reselections(Host *host, Hint *hint) {
    LinkGroups groups = link_groups(host);
    FOR_EACH (group, groups) {
        bool is_displaced = false;
        FOR_EACH (link, group->links) {
            const Node *entry =
                has_role(path_basename(link.path), ROLE_NVIDIA_DRIVER) ? host_entry(host, link.path) : NULL;
            is_displaced |= entry && !path_below(entry->target ?: "", ALTERNATIVES_DIRECTORY);
        }
        if (is_displaced && group->choices.n > 0)
            add_choosing(host, hint, group,
                         link_group_selection(host, group) ?: link_group_best(host, group));
    }
}

/* The .run installer */

static bool cards_can_have_packages(const DriverSetup *setup) {
    return streq_ptr(setup->loaded, release_to_keep(setup)) ||
           branches_contain(branches_for(setup->host, NULL), leading_number(release_to_keep(setup)));
}

/* The libraries alone often come with a toolkit's package, and the uninstaller would take the only module. */
static bool packages_are_whole(const DriverSetup *setup) {
    return has_module_package(setup) || is_installed_release(setup, setup->loaded) ||
           is_installed_release(setup, setup->on_disk.version);
}

/* The uninstaller puts back what it has found, which is stale if the packages have changed since. */
static Hint keeping_packages_hint(const Inquiry *inquiry, const DriverSetup *setup,
                                  const RunInstallation *run) {
    Arena *arena = setup->arena;
    const char *release = release_to_keep(setup);
    Hint hint = {.needs_root = true};
    if (!packages_are_whole(setup) || run->uninstaller.n == 0) {
        hint.summary =
            arena_printf(arena, "To keep the packages of %s, run %s, reinstall them%s, and reboot.", release,
                         run->uninstaller.n > 0 ? "nvidia-uninstall"
                                                : arena_printf(arena, "`sh %s --uninstall`", run->file_name),
                         packages_are_whole(setup) ? "" : " together with the package of the kernel module");
        return hint;
    }

    Action uninstall = {ACTION_MANAGE_PACKAGES, .words = VEC_CLONE(run->uninstaller)};
    VEC_PUSH(arena, uninstall.words, "--silent");
    VEC_PUSH(arena, uninstall.words, "--skip-module-unload");
    VEC_PUSH(arena, hint.actions, uninstall);
    add_reselections(setup->host, &hint);
    add_reinstallation(setup, &hint);
    hint.needs_reboot = setup->loaded && !streq(setup->loaded, release);
    if (hint.needs_reboot) {
        Checkup checkup = checkup_begin(inquiry);
        advise_new_initramfs(&checkup, &hint);
    }
    hint.summary =
        arena_printf(arena,
                     "Keep the packages of %s, which get upgrades: uninstall the other driver%s "
                     "reinstall them%s.",
                     release, hint.needs_reboot ? "," : ", and", hint.needs_reboot ? ", and reboot" : "");
    return hint;
}

/* Removing a package takes the files that the installer has put in the place of its own. */
static Hint keeping_installer_hint(const DriverSetup *setup) {
    Arena *arena = setup->arena;
    Hint rerun = rerun_installer_hint(setup->host, "puts back what they take with them");
    Hint hint = {.needs_root = true};
    hint.summary = arena_printf(
        arena, "Keep the installer's driver: remove the packages, after a look at what else would go. %s",
        rerun.summary);
    Action removal = action_installing(arena, setup->manager->remove, installed_names(setup));
    removal.kind = ACTION_REMOVE_PACKAGE;
    VEC_PUSH(arena, hint.actions, removal);
    FOR_EACH (action, rerun.actions)
        VEC_PUSH(arena, hint.actions, action);
    return hint;
}

static void describe_two_installations(const Inquiry *inquiry, const RunInstallation *run, Finding *finding) {
    const DriverSetup *setup = driver_setup(inquiry->host);
    Arena *arena = inquiry->arena;
    const char *release = release_to_keep(setup);
    finding_set_summary(arena, finding, run->file_name,
                        "NVIDIA's driver is installed twice: %s by its .run installer, and %s in packages.",
                        run->version ?: "once", release);
    finding_add_evidence(arena, finding, "The packages are %s.",
                         strings_summarize(arena, installed_names(setup), ITEMS_SHOWN_MAX));
    if (!cards_can_have_packages(setup))
        finding_add_evidence(arena, finding, "Driver %s cannot drive this machine's GPU.", release);
    else if (!packages_are_whole(setup))
        finding_add_evidence(arena, finding, "None of them has the kernel module.");

    bool keeps_packages = cards_can_have_packages(setup) && packages_are_whole(setup);
    if (!keeps_packages)
        VEC_PUSH(arena, finding->hints, keeping_installer_hint(setup));
    if (cards_can_have_packages(setup))
        VEC_PUSH(arena, finding->hints, keeping_packages_hint(inquiry, setup, run));
    if (keeps_packages)
        finding_add_hint(
            arena, finding, true,
            "To keep the installer's driver instead, remove the packages, run %s again, and reboot.",
            run->file_name);
}

bool blame_run_installer(const Symptomatic *symptomatic, Finding *ret) {
    Host *host = symptomatic->host;
    const Library *file = misfit_in(symptomatic);
    const RunInstallation *run = file ? run_installation(host) : NULL;
    const DriverSetup *setup = run ? driver_setup(host) : NULL;
    if (!setup || setup->packages.n == 0 || is_installed_release(setup, run->version))
        return false;
    const char *release = driver_version_of(host, file);
    bool is_installers = run_installation_has(host, file->node) ||
                         (!run->version && release && !is_installed_release(setup, release) &&
                          matches_any(file->node->parent->path, system_directories));
    /* With a package's file and any other module, the installer is long past and the fault an ordinary one.
     */
    bool meets_installers_module = run->version && streq_ptr(setup->loaded, run->version) &&
                                   fault_is(symptomatic->fault, CAUSE_DRIVER_VERSION_MISMATCH) &&
                                   is_installed_release(setup, release) &&
                                   starts_with(file->node->path, "/usr/lib");
    if (!is_installers && !meets_installers_module)
        return false;
    *ret = deeper_finding(symptomatic, CAUSE_INSTALLER_OVER_PACKAGES, run->file_name, "%s", run->file_name);
    describe_two_installations(symptomatic->diagnosis->attempt->inquiry, run, ret);
    return true;
}

bool find_two_installations(const Inquiry *inquiry, Finding *ret) {
    const RunInstallation *run = has_own_driver(inquiry) ? run_installation(inquiry->host) : NULL;
    if (!run || driver_setup(inquiry->host)->packages.n == 0)
        return false;
    *ret = (Finding){CAUSE_INSTALLER_OVER_PACKAGES, SEVERITY_NOTE, NVIDIA_LIBRARY};
    finding_add_evidence(inquiry->arena, ret,
                         "An upgrade of the packages will overwrite a part of the other driver.");
    describe_two_installations(inquiry, run, ret);
    return true;
}

/* Files that were copied by hand */

typedef struct Intrusion {
    Nodes strays;      /* the files that no package owns, and the links to them that nobody would restore */
    Strings displaced; /* the paths that belong to a package or to an alternative */
    bool hits_package;
} Intrusion;

/* A copy that has followed a link has the soname for its name, and tells its release in its strings alone. */
static bool is_of_release(Host *host, const Node *entry, const char *release) {
    const Node *file = is_library_name(entry->name) ? host_resolve(host, entry->path).node : NULL;
    if (!file || streq_ptr(library_suffix(host_arena(host), file->name), release))
        return file;
    return has_role(file->name, ROLE_NVIDIA_DRIVER) &&
           !driver_version_in_name(host_arena(host), file->name) && file_mentions(host, file, release);
}

/* The files of the release in the system's directories, and the links there that lead straight to them. */
static Nodes entries_of_release(Host *host, const char *release) {
    Arena *arena = host_arena(host);
    Nodes found = {0};
    Strings seen = {0};
    FOR_STRINGS (top, system_directories)
        FOR_STRINGS (below, STRINGS("", "/vdpau")) {
            Strings paths = host_glob(host, arena_printf(arena, "%s%s", top, below));
            FOR_EACH (path, paths) {
                const Node *directory = host_directory(host, path);
                bool is_new = directory && host_resolve(host, path).root_only &&
                              strings_add(arena, &seen, directory->path);
                Entries entries = is_new ? host_list(host, directory) : (Entries){0};
                FOR_EACH (name, entries) {
                    bool may_be_part = family_of(name.name) || ends_with(name.name, release);
                    const Node *entry = may_be_part ? host_child(host, directory, name.name) : NULL;
                    if (entry && is_of_release(host, entry, release) &&
                        !path_below(entry->target ?: "", ALTERNATIVES_DIRECTORY))
                        VEC_PUSH(arena, found, entry);
                }
            }
        }
    return found;
}

/* update-alternatives replaces a link, if the selected choice has a file for it, and leaves a file alone. */
static bool alternative_restores(Host *host, const Node *entry, ManagedLink link) {
    const GroupChoice *choice = link_group_selection(host, link.group);
    return entry->target && choice && host_exists(host, choice->files.items[link.position]);
}

/* Nothing is displaced if the files are another package's, or if that cannot be told. */
static Intrusion find_intrusion(const DriverSetup *setup, const Library *misfit, const char *release) {
    Host *host = setup->host;
    Nodes entries = entries_of_release(host, release);
    Owners owners = owners_of(host, entries);
    Intrusion intrusion = {0};
    bool has_misfit = false;
    for (size_t i = 0; i < entries.n; i++) {
        const Node *entry = entries.items[i];
        Owner owner = owners.items[i];
        ManagedLink link = managed_link_at(host, entry->path);
        bool is_drivers = driver_package_named(setup, owner.package);
        if (owner.is_unknown || (owner.package && !is_drivers))
            continue;
        has_misfit |= same_file(entry, misfit->node);
        intrusion.hits_package |= is_drivers;
        if (is_drivers || link.group)
            VEC_PUSH(setup->arena, intrusion.displaced, entry->path);
        if (link.group ? !alternative_restores(host, entry, link) : !is_drivers || !entry->target)
            VEC_PUSH(setup->arena, intrusion.strays, entry);
    }
    return has_misfit ? intrusion : (Intrusion){0};
}

static Hint clearing_hint(const DriverSetup *setup, const Intrusion *intrusion, const char *release) {
    Hint hint = {.needs_root = true};
    hint.needs_reboot = setup->loaded && !is_installed_release(setup, setup->loaded);
    hint.summary = arena_printf(setup->arena, "Move the files of %s aside, and have the %s of %s restored%s.",
                                release, intrusion->hits_package ? "packages" : "links",
                                release_to_keep(setup), hint.needs_reboot ? ". Then reboot" : "");
    FOR_EACH (stray, intrusion->strays)
        VEC_PUSH(setup->arena, hint.actions, moving_aside(setup->host, stray));
    add_reselections(setup->host, &hint);
    VEC_PUSH(setup->arena, hint.actions, (Action){ACTION_RUN_LDCONFIG});
    if (intrusion->hits_package)
        add_reinstallation(setup, &hint);
    return hint;
}

bool blame_foreign_files(const Symptomatic *symptomatic, Finding *ret) {
    Host *host = symptomatic->host;
    Arena *arena = symptomatic->arena;
    const Library *file = misfit_in(symptomatic);
    const char *release = file ? driver_version_of(host, file) : NULL;
    const DriverSetup *setup = release ? driver_setup(host) : NULL;
    if (!setup || setup->packages.n == 0 || is_installed_release(setup, release) ||
        streq_ptr(setup->loaded, release))
        return false;
    /* Whoever has installed that release's module too is a reboot away from it. */
    if (streq_ptr(setup->on_disk.version, release))
        return false;
    Intrusion intrusion = find_intrusion(setup, file, release);
    if (intrusion.displaced.n == 0)
        return false;

    *ret = deeper_finding(
        symptomatic, CAUSE_FILES_OVER_PACKAGES, file->node->path,
        "Files of NVIDIA's driver %s, which came from no package, lie over the packages of %s.", release,
        release_to_keep(setup));
    finding_add_evidence(arena, ret, "They have taken the place of %s.",
                         strings_summarize(arena, intrusion.displaced, ITEMS_SHOWN_MAX));
    VEC_PUSH(arena, ret->hints, clearing_hint(setup, &intrusion, release));
    return true;
}
