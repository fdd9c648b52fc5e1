#include "index/registrants.h"

#include "base/path.h"
#include "host/text-excerpt.h"
#include "index/alternatives.h"
#include "index/dpkg.h"
#include "index/system-packages.h"

enum {
    CONTROL_BYTES_MAX = 1 << 20,
};

/* Debian's were read in bookworm's packages on 2026-12-31. NVIDIA's commands were read on that day in issue
 * 117 of NVIDIA/libnvidia-container. A name counts only if the package's own script bears it out. */
static const struct {
    const char *packages;
    Registrant traits;
} kinds[] = {
    {"nvidia*-alternative", {.has_slaves = true, .has_module_rules = true, .is_driver_branch = true}},
    {"glx-alternative-nvidia", {.has_slaves = true, .has_module_rules = true}},
    {"glx-alternative-mesa", {.has_slaves = true}},
    {"cuda-toolkit-*", {0}},
};

/* The lines of an excerpt of one of a package's control files. */
static Strings control_lines(Host *host, const SystemPackage *package, const char *kind, const char *excerpt,
                             TextFilter *filter) {
    Arena *arena = host_arena(host);
    const char *list = dpkg_list_of(host, package->name, package->architecture);
    const char *path =
        list ? arena_printf(arena, "%.*s%s", (int)(strlen(list) - strlen("list")), list, kind) : NULL;
    const char *text =
        path ? host_text_excerpt(host, path, (TextExcerpt){excerpt, CONTROL_BYTES_MAX, filter}) : NULL;
    return text_words(arena, text ?: "", "\n");
}

static const char *keep_watched_directories(Arena *arena, const char *triggers, const void *data) {
    (void)data;
    Strings lines = text_words(arena, triggers, "\n"), directories = {0};
    FOR_EACH (line, lines)
        if (starts_with(line, "interest") && strchr(line, '/'))
            VEC_PUSH(arena, directories, strchr(line, '/'));
    return strings_join(arena, directories, "\n");
}

/* A line for each: the link, the group, the choice and the priority. */
static const char *keep_registrations(Arena *arena, const char *script, const void *data) {
    (void)data;
    Strings lines = text_words(arena, script, "\n"), registrations = {0};
    FOR_EACH (line, lines) {
        const char *command = starts_with(line + strspn(line, BLANKS), "update-alternatives --install ");
        Strings words = text_words(arena, command ?: "", BLANKS);
        if (words.n >= 4 && path_is_absolute(words.items[0]) && !has_slash(words.items[1]) &&
            path_is_absolute(words.items[2]))
            VEC_PUSH(arena, registrations,
                     arena_printf(arena, "%s %s %s %ld", words.items[0], words.items[1], words.items[2],
                                  strtol(words.items[3], NULL, 10)));
    }
    return strings_join(arena, registrations, "\n");
}

/* Debian's scripts are triggered by each directory from which they take files. */
static Strings watched_directories(Host *host, const SystemPackage *package) {
    return control_lines(host, package, "triggers", "watched paths", keep_watched_directories);
}

static bool is_registered(Host *host, const char *name, const char *path) {
    const LinkGroup *group = link_group_named(host, name);
    for (size_t i = 0; group && i < group->choices.n; i++)
        if (streq(group->choices.items[i].path, path))
            return true;
    return !group && host_could_not_see(host, path_join(host_arena(host), DPKG_LINK_GROUPS, name));
}

/* A script has further choices for a group that it registers only at times, so its first one stands for all.
 */
static void add_registrations(Host *host, const SystemPackage *package, Registrant traits, Registrants *all) {
    Arena *arena = host_arena(host);
    size_t first = all->n;
    Strings lines = control_lines(host, package, "postinst", "alternatives", keep_registrations);
    FOR_EACH (line, lines) {
        Strings words = text_words(arena, line, BLANKS);
        if (words.n < 4 || !path_is_absolute(words.items[0]) || has_slash(words.items[1]) ||
            !path_is_absolute(words.items[2]))
            continue;
        /* A toolkit's directory may have been deleted on purpose. A branch's is its package's own. */
        if (!host_exists(host, words.items[2]) && !traits.is_driver_branch)
            continue;
        if (all->n == first || !streq(VEC_LAST(*all).group, words.items[1])) {
            Registrant registrant = traits;
            registrant.package = package->name;
            registrant.link = words.items[0];
            registrant.group = words.items[1];
            registrant.choice = words.items[2];
            registrant.priority = strtol(words.items[3], NULL, 10);
            registrant.directories = watched_directories(host, package);
            VEC_PUSH(arena, registrant.directories, registrant.choice);
            registrant.is_lost = true;
            VEC_PUSH(arena, *all, registrant);
        }
        VEC_LAST(*all).is_lost &= !is_registered(host, words.items[1], words.items[2]);
    }
}

Registrants link_group_registrants(Host *host) {
    Registrants all = {0};
    FOR_ROWS (kind, kinds) {
        SystemPackages packages = host_directory(host, DPKG_LISTS)
                                      ? system_packages_matching(host, STRINGS(kind->packages))
                                      : (SystemPackages){0};
        FOR_EACH (package, packages)
            if (package.state == PACKAGE_INSTALLED)
                add_registrations(host, &package, kind->traits, &all);
    }
    return all;
}
