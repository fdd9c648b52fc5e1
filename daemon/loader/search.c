#include "loader/search.h"

#include <errno.h>
#include <limits.h>

#include "base/path.h"
#include "host/what-if.h"
#include "loader/musl.h"

static const char *const source_names[] = {
    [SOURCE_PATH] = "path",
    [SOURCE_LOADED] = "already loaded",
    [SOURCE_RPATH] = "RPATH",
    [SOURCE_LD_LIBRARY_PATH] = "LD_LIBRARY_PATH",
    [SOURCE_RUNPATH] = "RUNPATH",
    [SOURCE_CACHE] = "ld.so.cache",
    [SOURCE_DEFAULT] = "system directory",
    [SOURCE_LAST_RESORT] = "the package's own search",
};

typedef struct Search {
    const Process *process;
    const char *name;
    SearchMode mode;
    bool brief; /* a path at which there is nothing gets no step */
    Arena *steps_arena;
    Steps steps;
    size_t n_tried;
    bool ended;
} Search;

/* What is known of an element of a search path, for all the names that are sought there. */
typedef struct Searched {
    Resolution resolution;
    Strings subdirectories; /* those of the processor's that exist, or may */
} Searched;

/* Processes share one if they have the same files, directory and loader, whatever their variables. */
struct SearchMemo {
    Nodes edits;
    const char *directory;
    const Glibc *glibc;
    StringMap searched; /* by the element's text */
};

SearchMemo *search_memo(Host *host, const Glibc *glibc) {
    static const char key;
    typedef VEC(SearchMemo *) SearchMemos;
    SearchMemos *known = host_memo(host, &key, sizeof(SearchMemos));
    SearchMemo wanted = {what_if_edits(host), host_options(host)->directory, glibc};
    FOR_EACH (memo, *known)
        if (memo->edits.items == wanted.edits.items && memo->edits.n == wanted.edits.n &&
            memo->directory == wanted.directory && memo->glibc == glibc)
            return memo;
    VEC_PUSH(host_arena(host), *known, arena_copy(host_arena(host), &wanted, sizeof(wanted)));
    return VEC_LAST(*known);
}

const char *source_name(Source source) {
    return source_names[source];
}

static bool is_secure_preload(const Search *search) {
    return search->mode == SEARCH_PRELOAD && search->process->launch.secure;
}

static void record(Search *search, Step step) {
    VEC_PUSH(search->steps_arena, search->steps, step);
    search->n_tried++;
    search->ended = search->mode != SEARCH_EVERYWHERE && outcome_ends_search(step.candidate.outcome);
}

static void pass_over(Search *search, Step step, const char *path, Outcome outcome) {
    step.candidate = (Candidate){.library.path = path, .outcome = outcome};
    record(search, step);
}

static Candidate try_path(const Search *search, const char *path) {
    const Process *process = search->process;
    Library library = library_open(process->host, path, process->launch.depth);
    return candidate_judge(process->host, process->launch.glibc, library);
}

static Candidate try_in(const Search *search, const char *directory) {
    Candidate candidate = try_path(search, path_join(search->process->arena, directory, search->name));
    if (candidate.outcome == OUTCOME_FOUND && is_secure_preload(search) &&
        !(candidate.library.node->mode & S_ISUID))
        candidate.outcome = OUTCOME_IGNORED;
    return candidate;
}

/* Most errors make the loader give up the rest of a list, provided that it takes the directory to exist. It
 * takes every relative one to. */
static bool abandons_list(const Search *search, const Step *step) {
    const Process *process = search->process;
    int error = step->candidate.library.error;
    bool tolerated = error == 0 || error == ENOENT || error == EACCES ||
                     (error == ENOTDIR && process->launch.glibc->minor >= GLIBC_SKIPS_ENOTDIR);
    if (tolerated || search->mode == SEARCH_EVERYWHERE)
        return false;
    return !path_is_absolute(step->directory) || host_directory(process->host, step->directory);
}

static bool may_have_entry(Host *host, const Node *directory, const char *path) {
    char first[NAME_MAX + 1];
    *(char *)mempcpy(first, path, MIN(strcspn(path, "/"), NAME_MAX)) = '\0';
    int error = host_child(host, directory, first)->error;
    return !error || error_is_unknown(error);
}

static const Searched *searched_at(const Process *process, const char *path) {
    Searched *searched = string_map_get(&process->memo->searched, path);
    if (searched)
        return searched;

    searched = ARENA_NEW(process->arena, Searched, host_resolve(process->host, path));
    string_map_put(process->arena, &process->memo->searched, path, searched);
    const Node *node = searched->resolution.node;
    FOR_EACH (name, process->launch.glibc->subdirectories) {
        if (!node || !S_ISDIR(node->mode) || !may_have_entry(process->host, node, name))
            continue;
        const char *subdirectory = path_join(process->arena, path, name);
        if (host_directory(process->host, subdirectory) ||
            error_is_unknown(host_resolve(process->host, subdirectory).error))
            VEC_PUSH(process->arena, searched->subdirectories, subdirectory);
    }
    return searched;
}

/* If open() would say ENOENT, how far it would get. That is told without walking the path again. */
static bool is_plainly_absent(const Search *search, const char *path, const Searched *searched,
                              Resolution *ret) {
    const char *name = search->name;
    if (!*name || *name == '.' || strlen(name) > NAME_MAX || strlen(path) >= PATH_MAX - NAME_MAX - 1)
        return false;

    *ret = searched->resolution;
    if (ret->node && S_ISDIR(ret->node->mode)) {
        ret->obstacle = host_child(search->process->host, ret->node, name);
        ret->error = ret->obstacle->error;
        ret->node = NULL;
    }
    return ret->error == ENOENT;
}

/* Returns false if the rest of the list is given up. */
static bool search_directory(Search *search, Step step) {
    const Searched *searched = searched_at(search->process, step.directory);
    FOR_EACH (subdirectory, searched->subdirectories) {
        step.candidate = try_in(search, subdirectory);
        record(search, step);
        if (search->ended)
            return false;
    }

    Resolution absence;
    if (is_plainly_absent(search, step.directory, searched, &absence)) {
        if (search->brief) {
            search->n_tried++;
            return true;
        }
        const char *path = path_join(search->process->arena, step.directory, search->name);
        step.candidate = (Candidate){{path, absence, .error = ENOENT}, OUTCOME_ABSENT};
        record(search, step);
        return true;
    }
    step.candidate = try_in(search, step.directory);
    record(search, step);
    return !abandons_list(search, &step);
}

static void search_list(Search *search, Source source, const Object *owner, SearchPath list) {
    FOR_EACH (element, list) {
        Step step = {.source = source, .owner = owner, .directory = element.directory};
        if (search->ended)
            return;
        if (element.ignored)
            pass_over(search, step, path_join(search->process->arena, element.directory, search->name),
                      OUTCOME_IGNORED);
        else if (!search_directory(search, step))
            return;
    }
}

static bool has_runpath(const Object *object) {
    return object->library.elf && object->library.elf->runpath;
}

/* An ancestor with a RUNPATH adds nothing, but does not cut the chain. */
static void search_rpaths(Search *search, const Object *requester) {
    const Object *program = search->process->program;
    for (const Object *object = requester; object && object != program; object = object->parent)
        if (!has_runpath(object))
            search_list(search, SOURCE_RPATH, object, object->search_path);
    if (!has_runpath(program))
        search_list(search, SOURCE_RPATH, program, program->search_path);
}

/* The cache yields one path. If that file is gone, no other entry is tried. */
static void search_cache(Search *search, bool skip_defaults) {
    const Glibc *glibc = search->process->launch.glibc;
    const LdCacheEntry *entry =
        cache_lookup(search->process->arena, glibc, &search->process->cache, search->name);
    Step step = {.source = SOURCE_CACHE};

    if (search->process->cache.file.error) {
        step.candidate =
            candidate_unknown(search->process->host, glibc->cache_path, search->process->cache.file.error);
        record(search, step);
    } else if (!entry) {
        pass_over(search, step, glibc->cache_path, OUTCOME_NOT_LISTED);
    } else if (is_secure_preload(search) ||
               (skip_defaults && glibc_is_below_default_directory(glibc, entry->path))) {
        pass_over(search, step, entry->path, OUTCOME_IGNORED);
    } else {
        step.candidate = try_path(search, entry->path);
        record(search, step);
    }
}

static void search_system(Search *search, const Object *requester) {
    bool skip_defaults = requester->library.elf && (requester->library.elf->flags_1 & DF_1_NODEFLIB);
    search_cache(search, skip_defaults);

    SearchPath defaults = {0};
    FOR_EACH (directory, search->process->launch.glibc->default_directories)
        VEC_PUSH(search->process->arena, defaults, (PathElement){directory, skip_defaults});
    search_list(search, SOURCE_DEFAULT, NULL, defaults);
}

static void run_search(Search *search, const Object *requester) {
    const Process *process = search->process;
    const char *name = search->name;
    if (process->launch.glibc->musl) {
        search->steps = musl_search(process, requester, name, search->mode);
        search->n_tried = search->steps.n;
        return;
    }

    if (has_slash(name)) {
        const char *path = expand_tokens(process, requester, name);
        if (path)
            record(search, (Step){.source = SOURCE_PATH, .candidate = try_path(search, path)});
        else
            pass_over(search, (Step){.source = SOURCE_PATH}, name, OUTCOME_IGNORED);
        return;
    }

    if (!has_runpath(requester))
        search_rpaths(search, requester);
    search_list(search, SOURCE_LD_LIBRARY_PATH, NULL, process->library_path);
    if (has_runpath(requester))
        search_list(search, SOURCE_RUNPATH, requester, requester->search_path);
    if (!search->ended)
        search_system(search, requester);
    FOR_EACH (directory, process->launch.last_resort)
        if (!search->ended && host_exists(process->host, path_join(process->arena, directory, name)))
            search_directory(search, (Step){.source = SOURCE_LAST_RESORT, .directory = directory});
}

Steps search(const Process *process, const Object *requester, const char *name, SearchMode mode) {
    /* A vector leaves its smaller selves behind as it grows, and there can be hundreds of steps. */
    _cleanup_(arena_done) Arena scratch = {0};
    Search search = {process, name, mode, .steps_arena = &scratch};
    run_search(&search, requester);
    size_t n = search.steps.n;
    return (Steps){arena_copy(process->arena, search.steps.items, n * sizeof(Step)), n, n};
}

Steps search_briefly(const Process *process, const Object *requester, const char *name, SearchMode mode,
                     size_t *ret_n_tried) {
    Search search = {process, name, mode, .brief = true, .steps_arena = process->arena};
    run_search(&search, requester);
    *ret_n_tried = search.n_tried;
    return search.steps;
}

const Library *search_winner(const Process *process, const char *name) {
    FOR_EACH (object, process->startup.closure)
        if (object_has_name(object, name))
            return &object->library;

    size_t n_tried = 0;
    Lookup lookup = {.steps = search_briefly(process, process->program, name, SEARCH_DLOPEN, &n_tried)};
    const Step *last = lookup_last_step(&lookup);
    return last && last->candidate.outcome == OUTCOME_FOUND ? &last->candidate.library : NULL;
}
