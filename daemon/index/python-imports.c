#include "index/python-imports.h"

#include "base/path.h"
#include "base/string-set.h"
#include "host/text-excerpt.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-_."

enum {
    RECORD_BYTES_MAX = 32 << 20,
    REQUIRED_MAX = 512,
};

static void add_package(Arena *arena, Packages *packages, const Package *package) {
    if (package && !package_named(*packages, package->name))
        VEC_PUSH(arena, *packages, package);
}

static bool is_part_of_module(const char *path, const char *module) {
    const char *rest = path ? starts_with(path, module) : NULL;
    return rest && (*rest == '/' || *rest == '.');
}

static bool has_compiled_part_of(const Package *package, const char *module) {
    FOR_EACH (file, package->files)
        if (is_part_of_module(path_below(file.path, package->site), module))
            return true;
    return false;
}

/* Both lists have one name at the start of each line. */
static const char *keep_modules(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings lines = text_words(arena, text, "\r\n"), modules = {0};
    StringSet seen = {0};
    FOR_EACH (line, lines) {
        const char *module = arena_strndup(arena, line, strcspn(line, "/."));
        if (string_set_add(arena, &seen, module))
            VEC_PUSH(arena, modules, module);
    }
    return strings_join(arena, modules, "\n");
}

static bool lists_module(Host *host, const Package *package, const char *module) {
    _cleanup_(arena_done) Arena scratch = {0};
    FOR_STRINGS (list, STRINGS("top_level.txt", "RECORD")) {
        const char *modules = host_text_excerpt(host, path_join(&scratch, package->info, list),
                                                (TextExcerpt){"modules", RECORD_BYTES_MAX, keep_modules});
        if (modules)
            return strings_contain(text_words(&scratch, modules, "\n"), module);
    }
    return false;
}

static bool has_module(Host *host, const char *site, const char *module) {
    const char *path = path_join(host_arena(host), site, module);
    return host_directory(host, path) || host_exists(host, arena_printf(host_arena(host), "%s.py", path));
}

Packages packages_meant_by(Host *host, Packages all, const char *word) {
    Arena *arena = host_arena(host);
    Packages meant = {0};
    if (word[strspn(word, NAME_CHARACTERS)] || !*word || *word == '.')
        return meant;

    const char *name = package_normal_name(arena, word);
    const char *module = arena_strndup(arena, word, strcspn(word, "."));
    FOR_EACH (package, all)
        if (streq(package->name, name) || streq(conda_name_of(package->name), name))
            add_package(arena, &meant, package);
    if (meant.n == 0)
        add_package(arena, &meant, package_named(all, package_normal_name(arena, module)));
    FOR_EACH (package, all)
        if (has_compiled_part_of(package, module))
            add_package(arena, &meant, package);
    FOR_EACH (package, all)
        if (meant.n == 0 && has_module(host, package->site, module) && lists_module(host, package, module))
            add_package(arena, &meant, package);
    return meant;
}

bool is_known_package(Arena *arena, const char *word) {
    const char *name = package_normal_name(arena, word);
    return word[strspn(word, NAME_CHARACTERS)] == '\0' &&
           (package_facts(name)->names || gpu_build_of(name) || streq(name, conda_name_of("torch")) ||
            streq(name, "jax") || comes_in_cpu_build(arena_printf(arena, "%s/", word)));
}

static bool is_plugin_of(const Package *plugin, const Package *package) {
    const GpuBuild *build = gpu_build_of(package->name);
    return streq_ptr(plugin->facts->released_with, package->name) ||
           matches_any(starts_with(plugin->name, package->name) ?: "", STRINGS("-cuda*", "-rocm*")) ||
           (build && matches_any(plugin->name, build->signs));
}

Packages with_plugins(Arena *arena, Packages all, Packages packages) {
    Packages found = VEC_CLONE(packages);
    FOR_EACH (package, packages)
        FOR_EACH (other, all)
            if (is_plugin_of(other, package))
                add_package(arena, &found, other);
    return found;
}

Packages with_requirements(Host *host, Packages all, Packages packages) {
    Packages found = VEC_CLONE(packages);
    for (size_t i = 0; i < found.n && found.n < REQUIRED_MAX; i++) {
        const Package *package = found.items[i];
        if (package->facts->libraries)
            continue;
        Requirements requirements = package_requirements(host, package);
        FOR_EACH (requirement, requirements)
            add_package(host_arena(host), &found, package_named(all, requirement.name));
        Strings entries = package_entries(host, package);
        if (entries.n > 0)
            add_package(host_arena(host), &found, framework_of(host, all, package, entries.items[0]));
    }
    if (found.n >= REQUIRED_MAX)
        host_add_blind_spot(host, packages.items[0]->name, "it requires more packages than gpulib follows");
    return found;
}

Packages optional_frameworks(Host *host, Packages all, const Package *package) {
    Arena *arena = host_arena(host);
    Requirements extras = package_extras(host, package);
    Packages frameworks = {0};
    FOR_EACH (extra, extras)
        if (package_facts(extra.name)->libraries || gpu_build_of(extra.name))
            add_package(arena, &frameworks, package_named(all, extra.name));
    return frameworks;
}
