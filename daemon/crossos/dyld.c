/* Where dyld looks, after its manual page: DYLD_LIBRARY_PATH, the path that was asked for, and the fallback.
 */
#include "base/path.h"
#include "crossos/libraries.h"
#include "crossos/loader.h"

#define DEFAULT_FALLBACK "/usr/local/lib:/usr/lib"

enum {
    FIRST_SDK_WITHOUT_FALLBACK = 14,
};

typedef struct Search {
    ForeignProcess *process;
    ForeignLookup *lookup;
    Arena *arena;
    const char *leaf;
} Search;

static void set_unseen(Search *search, const char *reason, bool undecided) {
    if (!search->lookup->unseen || !undecided) {
        search->lookup->unseen = reason;
        search->lookup->undecided = undecided;
    }
}

/* A run path of /usr/lib can be joined to any name, so there only the names that we know count. */
static bool may_be_cached(const Search *search, const char *path) {
    if (!path_below(path, "/usr/lib") && !path_below(path, "/System"))
        return false;
    return streq(path, search->lookup->name) || strstr(path, ".framework/") ||
           is_supplied_by(PLATFORM_MACOS, search->leaf, SUPPLIER_SYSTEM);
}

/* `path` is the Mac's own, as opposed to one that is relative to a file that we have. */
static bool try_absolute(Search *search, const char *source, const char *path) {
    ForeignDisk *disk = search->process->disk;
    if (may_be_cached(search, path) && !(disk->whole && host_exists(disk->host, path))) {
        set_unseen(search, "macOS keeps its own libraries in a cache, not in files", false);
        return true;
    }
    if (!disk->whole && !host_entry(disk->host, path))
        set_unseen(search, "sought by a path on the Mac; name its disk with --root", true);
    return foreign_try(search->process, search->lookup, source, path);
}

/* `holder` is the module in which the path is written. */
static bool try_path(Search *search, const char *source, const char *path, const Module *holder) {
    const char *rest = path_below(path, "@loader_path");
    if (!rest && (rest = path_below(path, "@executable_path")))
        holder = search->process->program;
    if (!rest && path_is_absolute(path))
        return try_absolute(search, source, path);
    /* The rest depends on the current directory, which nothing should count on. */
    if (!rest)
        return false;
    if (!holder) {
        set_unseen(search, "sought relative to the program; name that with --for", true);
        return false;
    }
    return foreign_try(search->process, search->lookup, source,
                       path_join(search->arena, module_directory(search->arena, holder), rest));
}

static bool try_run_paths(Search *search, const char *rest) {
    for (const Module *module = search->lookup->requester; module; module = module->found_by->requester)
        FOR_EACH (directory, module->slice->run_paths)
            if (try_path(search, "LC_RPATH", path_join(search->arena, directory, rest), module))
                return true;
    return false;
}

static bool try_name(Search *search) {
    const ForeignLookup *lookup = search->lookup;
    const char *rest = path_below(lookup->name, "@rpath");
    /* dlopen() tries a bare name on the run paths too. */
    if (!rest && lookup == search->process->root && !has_slash(lookup->name))
        rest = lookup->name;
    return rest ? try_run_paths(search, rest)
                : try_path(search, "install name", lookup->name, lookup->requester);
}

static bool try_list(Search *search, const char *source, const char *list) {
    Strings directories = text_words(search->arena, list ? list : "", ":");
    FOR_EACH (directory, directories)
        if (try_path(search, source, path_join(search->arena, directory, search->leaf), NULL))
            return true;
    return false;
}

static bool try_variable(Search *search, const char *name) {
    return try_list(search, name, environment_get(search->process->disk->environment, name));
}

static bool has_default_fallback(const Search *search) {
    const ForeignProcess *process = search->process;
    if (environment_get(process->disk->environment, "DYLD_FALLBACK_LIBRARY_PATH") ||
        (!process->disk->whole && !is_supplied_by(PLATFORM_MACOS, search->leaf, SUPPLIER_SYSTEM)))
        return false;
    /* The program decides. Where it is not known, the library stands in. */
    return process->modules.n == 0 ||
           process->modules.items[0]->slice->sdk_major < FIRST_SDK_WITHOUT_FALLBACK;
}

void dyld_search(ForeignProcess *process, ForeignLookup *lookup) {
    Search search = {process, lookup, process->disk->arena, path_basename(lookup->name)};
    if (!try_variable(&search, "DYLD_LIBRARY_PATH") && !try_name(&search) &&
        !try_variable(&search, "DYLD_FALLBACK_LIBRARY_PATH") && has_default_fallback(&search))
        try_list(&search, "fallback", DEFAULT_FALLBACK);
}
