#include "loader/process.h"

#include "base/path.h"
#include "formats/settings.h"
#include "loader/binding.h"
#include "loader/ldconfig.h"
#include "loader/musl.h"
#include "loader/search.h"

enum {
    /* Libraries opened with dlopen() share a reserve of about 1.7 kB, and what is left of it depends on what
     * was opened before. Above this size one library fails alone. */
    STATIC_TLS_BYTES_MAX = 2048,
};

static Object *add_object(Process *process, Library library, const Object *parent) {
    Object *object = ARENA_NEW(process->arena, Object, .library = library, .parent = parent);
    if (!process->program)
        process->program = object;
    VEC_PUSH(process->arena, process->objects, object);
    if (!library.elf)
        return object;

    /* The kernel resolves the program's links. A library's $ORIGIN is where it was opened. */
    const char *path =
        object == process->program ? library.node->path : host_absolute(process->host, library.path);
    object->origin = path_dirname(process->arena, path);
    if (object != process->program)
        VEC_PUSH(process->arena, object->names, library.path);
    const char *list = library.elf->runpath ? library.elf->runpath : library.elf->rpath;
    object->search_path = process->launch.glibc->musl ? musl_search_path(process, object, list)
                                                      : search_path_parse(process, object, list, ":");
    return object;
}

static Object *find_loaded(const Process *process, const char *name) {
    bool musl = process->launch.glibc->musl;
    if (musl && musl_answers_to(name))
        return process->loader;
    FOR_EACH (object, process->objects)
        if (musl ? strings_contain(object->names, name) : object_has_name(object, name))
            return object;
    return NULL;
}

static Object *find_same_file(const Process *process, const Node *node) {
    FOR_EACH (object, process->objects)
        if (object != process->program && same_file(object->library.node, node))
            return object;
    return NULL;
}

static void map_found_file(Process *process, Lookup *lookup, SearchMode mode, const Object *parent) {
    Step *last = &VEC_LAST(lookup->steps);
    Library library = last->candidate.library;

    lookup->object = find_same_file(process, library.node);
    if (!lookup->object && mode == SEARCH_DLOPEN && !process->launch.glibc->musl &&
        (library.elf->flags_1 & DF_1_NOOPEN)) {
        last->candidate.outcome = OUTCOME_INVALID;
        last->candidate.reason = "was linked with -z nodlopen, so dlopen() refuses it";
        return;
    }
    if (!lookup->object) {
        lookup->object = add_object(process, library, parent);
        lookup->object->found_by = lookup;
    }
    strings_add(process->arena, &lookup->object->names, lookup->name);
}

/* Where the search leads to the mapped file anyway, its steps stay, since they tell how the file got there.
 */
static void prefer_mapped(Process *process, Lookup *lookup) {
    const Step *last = lookup_last_step(lookup);
    const Library *chosen = NULL;
    for (size_t i = 0; i < process->mapped.n; i++) {
        const Library *library = &process->mapped.items[i];
        if (!streq(library_name(library), lookup->name))
            continue;
        if (last && same_file(last->candidate.library.node, library->node))
            return;
        chosen = chosen ? chosen : library;
    }
    if (!chosen)
        return;
    Candidate loaded = {library_open(process->host, chosen->path, process->launch.depth), OUTCOME_FOUND};
    if (!loaded.library.elf || loaded.library.elf->defect)
        return;
    lookup->steps = (Steps){0};
    VEC_PUSH(process->arena, lookup->steps, (Step){.source = SOURCE_LOADED, .candidate = loaded});
}

/* Where a need is met, hardly anybody asks which paths had nothing. A need has a parent, and so has a
 * preload. */
static void take_steps(Process *process, Lookup *lookup, SearchMode mode, const Object *parent) {
    size_t n_tried = 0;
    if (parent)
        lookup->steps = search_briefly(process, lookup->requester, lookup->name, mode, &n_tried);
    const Step *last = lookup_last_step(lookup);
    if (!last || last->candidate.outcome != OUTCOME_FOUND) {
        lookup->steps = search(process, lookup->requester, lookup->name, mode);
        n_tried = lookup->steps.n;
    }
    lookup->is_abridged = n_tried > lookup->steps.n;
    process->n_paths_tried += n_tried;
    process->n_steps += lookup->steps.n;
}

static Lookup *look_up(Process *process, Object *requester, const char *name, SearchMode mode,
                       const Object *parent) {
    Lookup *lookup = ARENA_NEW(process->arena, Lookup, .name = name, .requester = requester);
    lookup->object = find_loaded(process, name);
    if (lookup->object) {
        Candidate loaded = {.library = lookup->object->library, .outcome = OUTCOME_FOUND};
        VEC_PUSH(process->arena, lookup->steps, (Step){.source = SOURCE_LOADED, .candidate = loaded});
        return lookup;
    }

    take_steps(process, lookup, mode, parent);
    prefer_mapped(process, lookup);
    const Step *last = lookup_last_step(lookup);
    if (last && last->candidate.outcome == OUTCOME_FOUND)
        map_found_file(process, lookup, mode, parent);
    return lookup;
}

static size_t position_in(Objects objects, const Object *object) {
    size_t position = 0;
    while (position < objects.n && objects.items[position] != object)
        position++;
    return position;
}

static void record_failed_lookup(Process *process, Load *load, const Lookup *lookup) {
    FOR_EACH (failure, load->failures)
        if (streq(failure.lookup->name, lookup->name))
            return;
    VEC_PUSH(process->arena, load->lookups, lookup);
    VEC_PUSH(process->arena, load->failures, (Failure){FAILURE_LOOKUP, lookup, .object = lookup->requester});
}

static void add_to_closure(Process *process, Load *load, const Lookup *lookup) {
    if (!lookup->object) {
        record_failed_lookup(process, load, lookup);
    } else if (position_in(load->closure, lookup->object) == load->closure.n) {
        VEC_PUSH(process->arena, load->closure, lookup->object);
        VEC_PUSH(process->arena, load->lookups, lookup);
    }
}

/* For a preload or an auxiliary filtee, which the loader does without if it can. */
static bool is_skipped(const Lookup *lookup) {
    const Step *last = lookup_last_step(lookup);
    return !lookup->object && !(last && candidate_is_fatal(&last->candidate));
}

static void look_up_needs(Process *process, Load *load, Object *object, SearchMode mode) {
    object->expanded = true;
    if (!object->library.elf) {
        if (object == process->program)
            VEC_PUSH(process->arena, object->needs, look_up(process, object, "libc.so.6", mode, object));
        return;
    }

    FOR_EACH (need, object->library.elf->needs) {
        load->too_large |=
            process->objects.n + load->failures.n + object->needs.n > (size_t)2 * PROCESS_OBJECTS_MAX ||
            process->objects.n > PROCESS_OBJECTS_MAX || process->n_paths_tried > PROCESS_PATHS_MAX;
        if (load->too_large)
            return;
        if (process->launch.glibc->musl && need.tag != DT_NEEDED)
            continue;
        const char *name =
            process->launch.glibc->musl ? need.name : expand_tokens(process, object, need.name);
        if (process->launch.secure && !streq_ptr(name, need.name)) {
            const char *reason = "names a library with $ORIGIN, $LIB or $PLATFORM, which the loader refuses "
                                 "in a privileged program";
            VEC_PUSH(process->arena, object->needs,
                     lookup_refused(process->arena, object, need.name, reason));
            continue;
        }
        Lookup *lookup = look_up(process, object, name ? name : need.name, mode, object);
        lookup->is_filtee = need.tag != DT_NEEDED;
        if (need.tag != DT_AUXILIARY || !is_skipped(lookup))
            VEC_PUSH(process->arena, object->needs, lookup);
    }
}

static size_t position_of_lookup(Lookups lookups, const Object *object) {
    size_t position = 0;
    while (position < lookups.n && lookups.items[position]->object != object)
        position++;
    return position;
}

static void move_ahead(Load *load, const Object *filtee, const Object *filter) {
    Object **objects = load->closure.items;
    for (size_t i = position_in(load->closure, filtee), to = position_in(load->closure, filter); i > to;
         i--) {
        Object *moved = objects[i];
        objects[i] = objects[i - 1];
        objects[i - 1] = moved;
    }
    const Lookup **lookups = load->lookups.items;
    for (size_t i = position_of_lookup(load->lookups, filtee), to = position_of_lookup(load->lookups, filter);
         i > to; i--) {
        const Lookup *moved = lookups[i];
        lookups[i] = lookups[i - 1];
        lookups[i - 1] = moved;
    }
}

/* A filtee goes ahead of its filter, so that its symbols win. */
static void place_filtee(Process *process, Load *load, const Lookup *lookup, Objects visited) {
    const Object *filtee = lookup->object;
    if (lookup->requester == process->program ||
        position_in(load->closure, filtee) <= position_in(load->closure, lookup->requester))
        return;
    if (position_in(visited, filtee) == visited.n) {
        move_ahead(load, filtee, lookup->requester);
        return;
    }
    const char *reason = "is one of a circle of filter libraries, on which the loader crashes";
    record_failed_lookup(process, load,
                         lookup_refused(process->arena, lookup->requester, lookup->name, reason));
}

/* Breadth-first: the closure grows while we walk it. A filtee takes its filter's place, and so comes next. */
static void complete_closure(Process *process, Load *load, SearchMode mode) {
    Objects visited = {0};
    for (size_t i = 0; i < load->closure.n && !load->too_large;) {
        Object *object = load->closure.items[i];
        if (position_in(visited, object) < visited.n) {
            i++;
            continue;
        }
        VEC_PUSH(process->arena, visited, object);
        if (!object->expanded)
            look_up_needs(process, load, object, mode);
        FOR_EACH (lookup, object->needs) {
            add_to_closure(process, load, lookup);
            if (lookup->object && lookup->is_filtee)
                place_filtee(process, load, lookup, visited);
        }
    }
}

static bool has_tunable(const Process *process, const char *setting) {
    const char *tunables = environment_get(process->launch.environment, "GLIBC_TUNABLES");
    return tunables && !process->launch.secure && strstr(tunables, setting);
}

static bool stack_may_be_executable(const Process *process) {
    const Glibc *glibc = process->launch.glibc;
    /* Debian's 2.41 has the tunable that upstream added in the next release. */
    bool tunable = glibc->minor > GLIBC_REFUSES_EXECUTABLE_STACK || glibc->debian;
    if (glibc->minor < GLIBC_REFUSES_EXECUTABLE_STACK ||
        (tunable && has_tunable(process, EXECUTABLE_STACK_TUNABLE)))
        return true;
    FOR_EACH (object, process->startup.closure)
        if (object->library.elf && object->library.elf->executable_stack)
            return true;
    return false;
}

static uint64_t static_tls_reserve(const Process *process) {
    if (process->launch.glibc->musl)
        return 0;
    return has_tunable(process, "glibc.rtld.optional_static_tls=") ? UINT64_MAX : STATIC_TLS_BYTES_MAX;
}

/* What is fine in a library that comes with the program, and refused in one that is opened later. */
static void check_late_arrivals(Process *process, Load *load) {
    FOR_EACH (object, load->closure) {
        const ElfFile *elf = object->library.elf;
        if (object->bound || !elf)
            continue;
        if (elf->executable_stack && !stack_may_be_executable(process))
            VEC_PUSH(process->arena, load->failures, (Failure){FAILURE_EXECUTABLE_STACK, .object = object});
        if (elf->symbols.own_tls_is_static && elf->tls_size > static_tls_reserve(process))
            VEC_PUSH(process->arena, load->failures, (Failure){FAILURE_STATIC_TLS, .object = object});
    }
}

static void finish_load(Process *process, Load *load, SearchMode mode) {
    complete_closure(process, load, mode);
    bool complete = load->failures.n == 0 && !load->too_large;
    if (mode == SEARCH_DLOPEN)
        check_late_arrivals(process, load);
    if ((complete || load_is_only_unrecorded(load)) && !load->trusted && process->launch.depth == ELF_SYMBOLS)
        bind_load(process, load);
    FOR_EACH (object, load->closure)
        object->bound = true;
}

/* A preload that fails is reported and skipped, so it is no failure of the load. */
static void preload(Process *process, Strings names, bool from_environment) {
    FOR_EACH (name, names) {
        process->startup.too_large |= process->n_paths_tried > PROCESS_PATHS_MAX;
        if (process->startup.too_large)
            return;
        if (from_environment && process->launch.secure && (has_slash(name) || process->launch.glibc->musl))
            continue;
        const Lookup *lookup = look_up(process, process->program, name, SEARCH_PRELOAD, process->program);
        if (lookup->object || is_skipped(lookup))
            VEC_PUSH(process->arena, process->preloads, lookup);
        if (!is_skipped(lookup))
            add_to_closure(process, &process->startup, lookup);
    }
}

static void read_search_paths(Process *process) {
    const Glibc *glibc = process->launch.glibc;
    const char *list = environment_get(process->launch.environment, "LD_LIBRARY_PATH");
    SearchPath path = glibc->musl ? musl_search_path(process, NULL, list)
                                  : search_path_parse(process, process->program, list, ":;");
    if (process->launch.secure) {
        FOR_EACH (element, path)
            VEC_PUSH(process->arena, process->library_path, (PathElement){element.directory, true});
    } else {
        process->library_path = path;
    }

    /* Read anew for each process, since a simulated repair may have changed the file. */
    Strings directories =
        glibc->musl ? musl_system_directories(process->host, glibc->file.path) : (Strings){0};
    FOR_EACH (directory, directories)
        VEC_PUSH(process->arena, process->system_path, (PathElement){directory});
}

static void open_mapped(Process *process) {
    FOR_EACH (path, process->launch.loaded) {
        Library library = library_open(process->host, path, ELF_HEADERS);
        if (library.elf && !library.elf->defect &&
            library.elf->architecture == process->launch.glibc->architecture)
            VEC_PUSH(process->arena, process->mapped, library);
    }
}

Process *process_start(Host *host, const Launch *launch) {
    Arena *arena = host_arena(host);
    Process *process = ARENA_NEW(arena, Process, .host = host, .arena = arena, .launch = *launch);
    process->memo = search_memo(host, launch->glibc);
    process->cache = cache_read(host, launch->glibc);
    VEC_PUSH(arena, process->startup.closure, add_object(process, launch->program, NULL));
    read_search_paths(process);
    open_mapped(process);

    Object *loader = process->loader =
        launch->glibc->file.elf ? add_object(process, launch->glibc->file, NULL) : NULL;
    if (loader)
        loader->bound = true;
    /* An interpreter that we do not know is taken for glibc's, so it answers to that one's name too. */
    if (loader && !launch->glibc->recognised) {
        Library standard = library_open(host, launch->glibc->architecture->interpreter, launch->depth);
        loader->library = standard.elf ? standard : loader->library;
    }

    const char *variable = environment_get(launch->environment, "LD_PRELOAD");
    const char *file = launch->glibc->musl ? NULL : host_read_text(host, LD_SO_PRELOAD);
    preload(process, text_words(arena, variable ? variable : "", " :"), true);
    preload(process, ld_preload_parse(arena, file ? file : ""), false);
    finish_load(process, &process->startup, SEARCH_STARTUP);
    return process;
}

Object *process_adopt(Process *process, const char *path) {
    Object *object = look_up(process, process->program, path, SEARCH_STARTUP, NULL)->object;
    if (object)
        object->expanded = object->bound = true;
    return object;
}

static Load open_later(Process *process, Object *caller, const char *name, Load load) {
    /* musl's dlopen() does not know who calls it. */
    if (process->launch.glibc->musl)
        caller = process->program;
    /* What is opened this way has no parent, which ends the chain of inherited RPATHs. */
    load.root = look_up(process, caller, name, SEARCH_DLOPEN, NULL);
    add_to_closure(process, &load, load.root);
    if (!load.root_alone)
        finish_load(process, &load, SEARCH_DLOPEN);
    return load;
}

Load process_open(Process *process, Object *caller, const char *name) {
    return open_later(process, caller, name, (Load){0});
}

Load process_find(Process *process, Object *caller, const char *name) {
    return open_later(process, caller, name, (Load){.root_alone = true});
}

bool load_fails(const Load *load) {
    FOR_EACH (failure, load->failures)
        if (!failure.deferred)
            return true;
    return !load->root->object;
}

Load process_try(Process *process, Object *caller, const char *name, bool lazily) {
    Objects before = VEC_CLONE(process->objects);
    Load load = open_later(process, caller, name, (Load){.lazy = lazily});
    if (load_fails(&load))
        process->objects = before;
    return load;
}

Load process_open_early(Process *process, const char *path, bool global, bool trusted) {
    Load load = open_later(process, process->program, path, (Load){.trusted = trusted});
    FOR_EACH (object, load.closure)
        if (global)
            VEC_PUSH(process->arena, process->global, object);
    return load;
}
