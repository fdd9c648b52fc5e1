#include "compare/setup.h"

#include "base/path.h"
#include "compare/kernel.h"
#include "compare/neutral.h"
#include "formats/settings.h"
#include "health/modules.h"
#include "index/owners.h"
#include "index/releases.h"
#include "index/system-packages.h"
#include "inquiry/list.h"

#define UNVERSIONED "unversioned"

/* These tell who has logged in, how, or in which job. */
static const char *const session_variables[] = {"HOME",         "XDG_*", "SLURM_JOB_ID",
                                                "KUBERNETES_*", "SNAP",  NULL};
/* PATH differs between any two users, so only its toolkits count. */
static const char *const toolkit_directories[] = {"*cuda*", "*nvidia*", "*rocm*", "*oneapi*", NULL};
/* Beside those that use a GPU themselves. */
static const char *const python_packages[] = {"nvidia-*", "cuda-*", "*triton*", "numpy", NULL};

static void add_distribution(const Inquiry *inquiry, Profile *profile) {
    Arena *arena = inquiry->arena;
    const char *text = host_read_text(inquiry->host, "/etc/os-release")
                           ?: host_read_text(inquiry->host, "/usr/lib/os-release");
    if (text)
        profile_set(profile, TOPIC_SYSTEM, "distribution",
                    os_release_value(arena, text, "PRETTY_NAME") ?: os_release_value(arena, text, "ID") ?: "Linux");
    else if (host_could_not_see(inquiry->host, "/etc/os-release"))
        profile_set(profile, TOPIC_SYSTEM, "distribution", NULL);
}

static void add_system(const Inquiry *inquiry, Profile *profile) {
    const Machine *machine = inquiry_machine(inquiry);
    const Glibc *glibc = inquiry_glibc(inquiry);
    profile_set(profile, TOPIC_SYSTEM, "kernel", machine->image ? NULL : running_kernel(inquiry->host));
    add_distribution(inquiry, profile);
    profile_set(profile, TOPIC_SYSTEM, "C library",
                glibc->musl         ? "musl"
                : glibc->recognised ? arena_printf(inquiry->arena, "glibc 2.%u", glibc->minor)
                                    : NULL);
    profile_set(profile, TOPIC_SYSTEM, "processor", inquiry->native->name);
    if (machine->container)
        profile_set(profile, TOPIC_SYSTEM, "isolation", machine->container->noun);
    if (machine->wsl)
        profile_set(profile, TOPIC_SYSTEM, "virtualization", "WSL");
}

static void add_software(const Inquiry *inquiry, const Answer *survey, Profile *profile) {
    Arena *arena = inquiry->arena;
    Person person = person_of(inquiry);
    FOR_EACH (software, survey->software) {
        const char *version = is_empty(software.version) ? UNVERSIONED : software.version;
        bool is_package = software.kind == SOFTWARE_FRAMEWORK || software.kind == SOFTWARE_PACKAGE;
        Topic topic = is_package ? TOPIC_PACKAGE : TOPIC_SOFTWARE;
        if (software.kind == SOFTWARE_TOOLKIT)
            profile_set(
                profile, TOPIC_SOFTWARE,
                arena_printf(arena, "%s in %s", software.name, neutral_text(arena, person, software.path)),
                version);
        else if (software.release && software.api != API_NONE)
            profile_set(profile, topic, software.name,
                        arena_printf(arena, "%s for %s %s", version, api_facts(software.api)->title,
                                     software.release));
        else
            profile_set(profile, topic, software.name, version);
    }

    const Python *python = survey->python;
    if (!python || !(python->is_chosen || survey->python_mattered))
        return;
    if (python->version)
        profile_set(profile, TOPIC_LIBRARY_DETAIL, "Python in use", python->version);
    Packages packages = packages_of(inquiry->host, python);
    FOR_EACH (package, packages)
        if (matches_any(package->name, python_packages))
            profile_set(profile, TOPIC_PACKAGE, package->name, package->version ?: UNVERSIONED);
}

/* A library with its release in its soname is the same library in the next release. */
static const char *lasting_name(Arena *arena, const ListedLibrary *library, const char **ret_version) {
    const char *stem = library_stem(arena, library->name);
    const char *mesas = starts_with(stem, "libgallium-");
    *ret_version = mesas ?: driver_version_in_name(arena, library->name);
    return *ret_version ? arena_printf(arena, "%s.so", mesas ? "libgallium" : stem) : library->name;
}

static const char *version_of(const Inquiry *inquiry, const ListedLibrary *listed) {
    if (!listed->real_path)
        return host_could_not_see(inquiry->host, listed->path) ? NULL : "a broken link";
    if (streq_ptr(listed->problem, cause_code(CAUSE_STUB_LIBRARY)))
        return "a stub";
    /* The file's name may say no more than the soname does, as in a wheel. */
    if (streq(path_basename(listed->real_path), listed->name)) {
        Library library = library_open(inquiry->host, listed->path, ELF_HEADERS);
        return library_release(inquiry->host, &library) ?: UNVERSIONED;
    }
    return listed->version && listed->version[strspn(listed->version, "0.")] ? listed->version : UNVERSIONED;
}

/* The copies of one name, for one architecture, in the active environment or outside it. */
typedef struct Copies {
    const char *key;
    const char *kit;
    const ListedLibrary *in_use; /* the one that wins, or else a plug-in; or NULL */
    Strings winning;             /* versions */
    Strings others;
    bool is_unknown;
    bool is_in_environment;
} Copies;

static bool is_environments_own(const ListedLibrary *library) {
    return library->environment && !library->wins;
}

static const char *qualifier_of(const Inquiry *inquiry, const ListedLibrary *library) {
    if (is_environments_own(library))
        return " (environment)";
    return library->architecture && !streq(library->architecture, inquiry->native->name)
               ? arena_printf(inquiry->arena, " (%s)", library->architecture)
               : "";
}

typedef VEC(Copies *) CopiesList;

static CopiesList gather_copies(const Inquiry *inquiry, ListedLibraries libraries) {
    Arena *arena = inquiry->arena;
    const char *home = person_of(inquiry).home;
    StringMap by_key = {0};
    CopiesList all = {0};
    for (const ListedLibrary *library = libraries.items; library && library < libraries.items + libraries.n;
         library++) {
        /* What lies unused in a home tells users apart, and not machines. */
        if (home && path_below(library->path, home) && !library->wins && !library->environment)
            continue;
        const char *version = NULL;
        const char *qualifier = qualifier_of(inquiry, library);
        const char *key = arena_printf(arena, "%s%s", lasting_name(arena, library, &version), qualifier);
        Copies *copies = string_map_get(&by_key, key);
        if (!copies) {
            const Family *family = library->family;
            const char *kit = family->role == ROLE_NVIDIA_DRIVER ? DRIVER_KIT
                              : streq(family->vendor, "Mesa")    ? family->vendor
                                                                 : family->title;
            copies = ARENA_NEW(arena, Copies, key, arena_printf(arena, "%s%s", kit, qualifier));
            string_map_put(arena, &by_key, key, copies);
            VEC_PUSH(arena, all, copies);
        }
        version = version ?: version_of(inquiry, library);
        copies->is_unknown |= !version;
        copies->is_in_environment = is_environments_own(library);
        if (library->wins || (library->is_plugin && !copies->in_use))
            copies->in_use = library;
        Strings *versions = library->wins ? &copies->winning : &copies->others;
        VEC_PUSH(arena, *versions, version ?: "");
    }
    return all;
}

/* Where one copy wins, the others change nothing. */
static const char *versions_of(Arena *arena, Copies *copies) {
    Strings *versions = copies->winning.n > 0 ? &copies->winning : &copies->others;
    strings_sort_unique(versions);
    const char *text = strings_join(arena, *versions, ", ");
    if (copies->is_unknown)
        return NULL;
    return copies->in_use || copies->is_in_environment ? text : arena_printf(arena, "%s, not used", text);
}

/* Many a file has the same name in every release, as Mesa's have. */
static const char *package_version(const Inquiry *inquiry, const ListedLibrary *library) {
    Host *host = inquiry->host;
    const Node *file = library->real_path ? host_resolve(host, library->real_path).node : NULL;
    if (!file || !library->package || streq(library->family->vendor, "NVIDIA"))
        return NULL;
    const SystemPackage *package = system_package_named(host, library->package);
    return package ? package->version : package_version_of(host, file);
}

static bool may_hide_libraries(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    const Index *index = inquiry_index(inquiry);
    Strings directories = VEC_CLONE(index->spellings);
    FOR_EACH (element, inquiry_plain_process(inquiry)->library_path)
        VEC_PUSH(inquiry->arena, directories, element.directory);

    BlindSpots spots = host_blind_spots(host);
    FOR_EACH (spot, spots) {
        if (matches_any(spot.path, STRINGS("/etc/ld.so.*")))
            return true;
        FOR_EACH (directory, directories)
            if (path_below(directory, spot.path))
                return true;
    }
    FOR_EACH (directory, index->directories)
        if (!host_can_list(host, host_directory(host, directory)))
            return true;
    return index->closed.n > 0;
}

static void add_libraries(const Inquiry *inquiry, Profile *profile) {
    Arena *arena = inquiry->arena;
    /* With a pattern, the plug-ins are listed too. */
    CopiesList all = gather_copies(inquiry, list_libraries(inquiry, "*"));
    FOR_EACH (copies, all) {
        /* A side that has activated no environment may have the same one. */
        Topic topic = copies->is_in_environment ? TOPIC_LIBRARY_DETAIL : TOPIC_LIBRARY;
        profile_add(profile, (Property){topic, copies->key, versions_of(arena, copies), .kit = copies->kit});
        const char *version = copies->in_use ? package_version(inquiry, copies->in_use) : NULL;
        if (!is_empty(version))
            profile_add(profile, (Property){TOPIC_LIBRARY_DETAIL, copies->key,
                                            arena_printf(arena, "package %s", version), .kit = copies->kit});
    }
    profile->is_unseen[TOPIC_LIBRARY] |= may_hide_libraries(inquiry);
}

static const char *toolkits_on_path(Arena *arena, const char *path) {
    Strings directories = text_words(arena, path, ":");
    Strings toolkits = {0};
    FOR_EACH (directory, directories)
        if (matches_any(directory, toolkit_directories) && !strings_contain(toolkits, directory))
            VEC_PUSH(arena, toolkits, directory);
    return strings_join(arena, toolkits, ":");
}

static void add_variables(const Inquiry *inquiry, Profile *profile) {
    Arena *arena = inquiry->arena;
    const Target *target = inquiry->question.target;
    Person person = person_of(inquiry);
    profile->is_unseen[TOPIC_VARIABLE] |= target && target->environment_is_lost;
    FOR_STRINGS (name, relevant_variables) {
        const char *value = environment_get(inquiry->question.environment, name);
        if (!value || matches_any(name, session_variables))
            continue;
        value = neutral_text(arena, person, value);
        if (!streq(name, "PATH"))
            profile_set(profile, TOPIC_VARIABLE, name, value);
        else if (*(value = toolkits_on_path(arena, value)))
            profile_set(profile, TOPIC_VARIABLE, "toolkits on PATH", value);
    }
}

Profile profile_of_setup(const Inquiry *inquiry, const Answer *survey) {
    Profile profile = {inquiry->arena};
    profile_kernel_side(inquiry, &profile);
    add_system(inquiry, &profile);
    add_variables(inquiry, &profile);
    add_software(inquiry, survey, &profile);
    add_libraries(inquiry, &profile);
    return profile;
}
