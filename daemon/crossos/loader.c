#include "crossos/loader.h"

#include <errno.h>
#include <strings.h>

#include "base/path.h"
#include "crossos/binary-excerpt.h"
#include "crossos/libraries.h"
#include "host/error-words.h"
#include "loader/process.h"

#define DYLD_DEFAULT_FALLBACK "/usr/local/lib:/usr/lib"
#define WINDOWS_TOOLKITS "/Program Files/NVIDIA GPU Computing Toolkit/CUDA"

enum {
    FIRST_SDK_WITHOUT_FALLBACK = 14,
    KEPT_BYTES_MAX = 256 << 20,
    /* A path of the greatest length counts as nine. */
    PATH_BYTES_PER_TRY = 512,
};

static const char *const defect_reasons[] = {
    [BINARY_CUT_SHORT] = "is cut short",
    [BINARY_DAMAGED] = "has damaged headers or linking tables",
    [BINARY_OVERSIZED] = "has tables larger than gpulib reads",
};

static const char *entry_in_any_case(Host *host, const Node *directory, const char *name) {
    Entries entries = host_list(host, directory);
    const char *found = name;
    FOR_EACH (entry, entries) {
        if (streq(entry.name, name))
            return name;
        if (strcasecmp(entry.name, name) == 0)
            found = entry.name;
    }
    return found;
}

const char *cross_spelling(Host *host, const char *path) {
    if (host_resolve(host, path).error != ENOENT)
        return path;

    Arena *arena = host_arena(host);
    Strings components = text_words(arena, path, "/");
    const char *spelt = path_is_absolute(path) ? "/" : "";
    FOR_EACH (component, components) {
        const Node *directory = host_directory(host, *spelt ? spelt : ".");
        if (!directory)
            return path;
        spelt = path_join(arena, spelt, entry_in_any_case(host, directory, component));
    }
    return spelt;
}

static Span make_excerpt(Arena *arena, Reader *file, void *data) {
    (void)data;
    _cleanup_(arena_done) Arena scratch = {0};
    return span_of_text(binary_to_text(arena, binary_parse(&scratch, file)));
}

static int parse_excerpt(CrossDisk *disk, const Node *node, const Binary **ret) {
    Span text = {0};
    int r = host_excerpt(disk->host, node, (Excerpt){"mach-o or pe", make_excerpt}, &text);
    if (r < 0)
        return r;
    *ret = binary_from_text(disk->arena, (const char *)text.data);
    return *ret ? 0 : host_reject_excerpt(disk->host, node);
}

static int parse_file(CrossDisk *disk, const Node *node, const Binary **ret) {
    _cleanup_(open_file_done) OpenFile opened = {0};
    int r = host_open(disk->host, node, &opened);
    if (r < 0)
        return r;
    *ret = binary_parse(disk->arena, opened.reader);
    return -opened.reader->error;
}

static int parse_once(CrossDisk *disk, CrossFile *file) {
    FOR_EACH (known, disk->parsed) {
        if (known.resolution.node == file->resolution.node) {
            file->binary = known.binary;
            return 0;
        }
    }
    disk->too_large |= disk->parsed.n >= PROCESS_OBJECTS_MAX || disk->bytes_kept > KEPT_BYTES_MAX;
    if (disk->too_large)
        return -E2BIG;

    const Binary *binary = NULL;
    int r = (host_is_snapshot(disk->host) ? parse_excerpt : parse_file)(disk, file->resolution.node, &binary);
    disk->bytes_kept += binary ? binary->bytes_kept : 0;
    if (r < 0)
        return r;
    file->binary = binary;
    VEC_PUSH(disk->arena, disk->parsed, *file);
    return 0;
}

CrossFile cross_open(CrossDisk *disk, const char *path) {
    CrossFile file = {.path = cross_spelling(disk->host, path)};
    file.resolution = host_resolve(disk->host, file.path);
    file.error = file.resolution.node ? -parse_once(disk, &file) : file.resolution.error;
    return file;
}

static CrossStep judged(Outcome outcome, const char *reason) {
    return (CrossStep){.outcome = outcome, .reason = reason};
}

static CrossStep judge_unopened(const CrossDisk *disk, const CrossFile *file) {
    if (file->error == ENOENT || file->error == ENOTDIR || file->error == ENAMETOOLONG) {
        const Node *entry = file->resolution.culprit ? host_entry(disk->host, file->path) : NULL;
        return judged(entry && S_ISLNK(entry->mode) ? OUTCOME_DANGLING : OUTCOME_ABSENT, NULL);
    }
    if (file->error == ELOOP)
        return judged(OUTCOME_LOOP, NULL);
    if (file->error == ENXIO)
        return judged(OUTCOME_INVALID, "is not a regular file");
    /* Our rights here say nothing about a user's over there. */
    return judged(OUTCOME_UNKNOWN,
                  arena_printf(disk->arena, "cannot be read (%s)", error_words(file->error)));
}

static const char *other_format(const CrossDisk *disk, const CrossFile *file) {
    if (file->binary->size == 0)
        return "is empty";
    if (file->binary->platform != PLATFORM_NONE)
        return arena_printf(disk->arena, "is %s", binary_title(disk->arena, file->binary));
    const ElfFile *elf = library_open(disk->host, file->path, ELF_HEADERS).elf;
    if (elf && elf->machine)
        return arena_printf(disk->arena, "is a Linux file (ELF) for %s",
                            elf_architecture_name(disk->arena, elf));
    return disk->platform == PLATFORM_MACOS ? "is not a Mach-O file" : "is not a PE file";
}

static CrossStep judge_content(const CrossProcess *process, const CrossFile *file) {
    const Binary *binary = file->binary;
    if (binary->platform != process->disk->platform)
        return judged(OUTCOME_INVALID, other_format(process->disk, file));
    if (binary->defect)
        return judged(binary->defect == BINARY_OVERSIZED ? OUTCOME_UNKNOWN : OUTCOME_INVALID,
                      defect_reasons[binary->defect]);

    for (size_t i = 0; i < binary->slices.n; i++) {
        const Slice *slice = &binary->slices.items[i];
        if (process->processor && slice->processor && !streq(process->processor, slice->processor))
            continue;
        if (slice->kind == SLICE_OTHER)
            return judged(OUTCOME_INVALID, "is neither a dynamic library nor a program");
        return (CrossStep){.outcome = OUTCOME_FOUND, .slice = slice};
    }
    return judged(OUTCOME_WRONG_ARCHITECTURE, NULL);
}

CrossStep cross_judge(const CrossProcess *process, CrossFile file) {
    CrossStep step = file.binary ? judge_content(process, &file) : judge_unopened(process->disk, &file);
    step.file = file;
    return step;
}

static CrossObject *object_of(CrossProcess *process, const CrossLookup *lookup, const CrossStep *step) {
    FOR_EACH (object, process->objects)
        if (same_file(object->file.resolution.node, step->file.resolution.node))
            return object;
    Arena *arena = process->disk->arena;
    VEC_PUSH(arena, process->objects, ARENA_NEW(arena, CrossObject, step->file, step->slice, lookup, false));
    if (!process->processor)
        process->processor = step->slice->processor;
    return VEC_LAST(process->objects);
}

/* Adds a step, and returns whether it ends the search. */
static bool try_file(CrossProcess *process, CrossLookup *lookup, const char *source, const char *path) {
    CrossDisk *disk = process->disk;
    disk->n_paths_tried += 1 + strlen(path) / PATH_BYTES_PER_TRY;
    disk->too_large |= disk->n_paths_tried > PROCESS_PATHS_MAX;
    if (disk->too_large)
        return true;

    CrossStep step = cross_judge(process, cross_open(disk, path));
    step.source = source;
    VEC_PUSH(disk->arena, lookup->steps, step);
    if (step.outcome == OUTCOME_FOUND)
        lookup->object = object_of(process, lookup, &step);
    /* dyld goes on past any file that it cannot use; Windows only past one for another processor. */
    return step.outcome == OUTCOME_FOUND || step.outcome == OUTCOME_UNKNOWN ||
           (step.outcome == OUTCOME_INVALID && disk->platform == PLATFORM_WINDOWS);
}

const char *cross_object_directory(Arena *arena, const CrossObject *object) {
    return path_dirname(arena, object->file.resolution.node->path);
}

const CrossStep *cross_blocker(const CrossLookup *lookup) {
    const CrossStep *blocker = NULL;
    for (size_t i = 0; i < lookup->steps.n; i++) {
        const CrossStep *step = &lookup->steps.items[i];
        if (step->outcome != OUTCOME_ABSENT && (!blocker || step->outcome == OUTCOME_UNKNOWN))
            blocker = step;
    }
    return blocker;
}

bool cross_has_failed(const CrossLookup *lookup) {
    if (lookup->object)
        return lookup->missing_procedures.n > 0;
    const CrossStep *blocker = cross_blocker(lookup);
    return !lookup->unseen && !(blocker && blocker->outcome == OUTCOME_UNKNOWN);
}

typedef struct Search {
    CrossProcess *process;
    CrossLookup *lookup;
    CrossDisk *disk;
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
    CrossDisk *disk = search->disk;
    if (may_be_cached(search, path) && !(disk->whole && host_exists(disk->host, path))) {
        set_unseen(search, "macOS keeps its own libraries in a cache, not in files", false);
        return true;
    }
    if (!disk->whole && !host_entry(disk->host, path))
        set_unseen(search, "sought by a path on the Mac; name its disk with --root", true);
    return try_file(search->process, search->lookup, source, path);
}

/* `holder` is the object in which the path is written. */
static bool try_dyld_path(Search *search, const char *source, const char *path, const CrossObject *holder) {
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
    return try_file(search->process, search->lookup, source,
                    path_join(search->arena, cross_object_directory(search->arena, holder), rest));
}

static bool try_run_paths(Search *search, const char *rest) {
    for (const CrossObject *object = search->lookup->requester; object; object = object->found_by->requester)
        FOR_EACH (directory, object->slice->run_paths)
            if (try_dyld_path(search, "LC_RPATH", path_join(search->arena, directory, rest), object))
                return true;
    return false;
}

static bool try_name(Search *search) {
    const CrossLookup *lookup = search->lookup;
    const char *rest = path_below(lookup->name, "@rpath");
    /* dlopen() tries a bare name on the run paths too. */
    if (!rest && lookup == search->process->root && !has_slash(lookup->name))
        rest = lookup->name;
    return rest ? try_run_paths(search, rest)
                : try_dyld_path(search, "install name", lookup->name, lookup->requester);
}

static bool try_list(Search *search, const char *source, const char *list) {
    Strings directories = text_words(search->arena, list ? list : "", ":");
    FOR_EACH (directory, directories)
        if (try_dyld_path(search, source, path_join(search->arena, directory, search->leaf), NULL))
            return true;
    return false;
}

static bool try_variable(Search *search, const char *name) {
    return try_list(search, name, environment_get(search->disk->environment, name));
}

static bool has_default_fallback(const Search *search) {
    const CrossProcess *process = search->process;
    if (environment_get(process->disk->environment, "DYLD_FALLBACK_LIBRARY_PATH") ||
        (!process->disk->whole && !is_supplied_by(PLATFORM_MACOS, search->leaf, SUPPLIER_SYSTEM)))
        return false;
    /* The program decides. Where it is not known, the library stands in. */
    return process->objects.n == 0 ||
           process->objects.items[0]->slice->sdk_major < FIRST_SDK_WITHOUT_FALLBACK;
}

/* After its manual page: DYLD_LIBRARY_PATH, the path that was asked for, and the fallback. */
static void search_as_dyld(Search *search) {
    if (!try_variable(search, "DYLD_LIBRARY_PATH") && !try_name(search) &&
        !try_variable(search, "DYLD_FALLBACK_LIBRARY_PATH") && has_default_fallback(search))
        try_list(search, "fallback", DYLD_DEFAULT_FALLBACK);
}

static bool try_in(Search *search, const char *source, const char *directory) {
    return try_file(search->process, search->lookup, source,
                    path_join(search->arena, directory, search->lookup->name));
}

static const Node *directory_at(const CrossDisk *disk, const char *path) {
    return disk->whole ? host_directory(disk->host, cross_spelling(disk->host, path)) : NULL;
}

/* System32 holds the 64-bit libraries. A 32-bit process is shown SysWOW64 in its place. */
static const Node *system_directory(const Search *search) {
    const Node *wow = streq_ptr(search->process->processor, "i386")
                          ? directory_at(search->disk, "/Windows/SysWOW64")
                          : NULL;
    return wow ? wow : directory_at(search->disk, "/Windows/System32");
}

static bool try_beside_objects(Search *search) {
    const CrossObject *program = search->process->program;
    const CrossObject *objects[] = {program, search->process->root ? search->process->root->object : NULL,
                                    search->lookup->requester};
    Strings tried = {0};
    FOR_ROWS (object, objects) {
        const char *directory = *object ? cross_object_directory(search->arena, *object) : NULL;
        if (directory && strings_add(search->arena, &tried, directory) &&
            try_in(search, *object == program ? "program's folder" : SOURCE_BESIDE_DLL, directory))
            return true;
    }
    return false;
}

static bool try_system(Search *search) {
    const Node *system = system_directory(search);
    return system && (try_in(search, "Windows folders", system->path) ||
                      try_in(search, "Windows folders", system->parent->path));
}

static bool try_toolkits(Search *search) {
    const Node *top = directory_at(search->disk, WINDOWS_TOOLKITS);
    Entries releases = host_list(search->disk->host, top);
    /* Each installer puts its own first, and the newest usually came last. */
    for (size_t i = releases.n; top && i-- > 0;) {
        const char *release = path_join(search->arena, top->path, releases.items[i].name);
        FOR_STRINGS (name, STRINGS("bin/x64", "bin")) {
            const Node *directory = directory_at(search->disk, path_join(search->arena, release, name));
            if (directory && try_in(search, "CUDA's folders", directory->path))
                return true;
        }
    }
    return false;
}

/* Its PATH is in the registry, which we do not read: the directories that CUDA's installer adds stand in. */
static void search_as_windows(Search *search) {
    CrossLookup *lookup = search->lookup;
    /* Many are no files at all, and the others import what only Windows can resolve. */
    if (is_supplied_by(PLATFORM_WINDOWS, lookup->name, SUPPLIER_SYSTEM)) {
        lookup->unseen = "these are part of Windows";
        return;
    }
    if (try_beside_objects(search) || try_system(search) || try_toolkits(search))
        return;
    if (!system_directory(search) && is_supplied_by(PLATFORM_WINDOWS, lookup->name, SUPPLIER_INSTALLER))
        lookup->unseen = "a driver or a runtime puts these into Windows\\System32, which is not here";
}

/* dyld knows a loaded library by its install name, and Windows by its file's name. */
static CrossObject *loaded_as(const CrossProcess *process, const char *name) {
    FOR_EACH (object, process->objects) {
        if (process->disk->platform == PLATFORM_MACOS
                ? streq_ptr(object->slice->install_name, name) && !starts_with(name, "@loader_path")
                : strcasecmp(path_basename(object->file.path), name) == 0)
            return object;
    }
    return NULL;
}

static void find(CrossProcess *process, CrossLookup *lookup) {
    Platform platform = process->disk->platform;
    Search search = {process, lookup, process->disk, process->disk->arena, path_basename(lookup->name)};
    if (platform == PLATFORM_MACOS)
        search_as_dyld(&search);
    else
        search_as_windows(&search);

    const CrossStep *blocker = cross_blocker(lookup);
    bool for_plugin = process->root && process->root->object && process->root->object != process->program;
    if (!lookup->object && !blocker && for_plugin &&
        is_supplied_by(platform, search.leaf, SUPPLIER_PLUGIN_HOST)) {
        lookup->unseen = "the program that loads this plugin brings these along";
        lookup->undecided = false;
    }
}

static CrossLookup *add_lookup(CrossProcess *process, const char *name, const CrossObject *requester) {
    Arena *arena = process->disk->arena;
    CrossLookup *lookup = ARENA_NEW(arena, CrossLookup, .name = name, .requester = requester);
    VEC_PUSH(arena, process->lookups, lookup);
    process->disk->too_large |= ++process->disk->n_paths_tried > PROCESS_PATHS_MAX;
    return lookup;
}

static void follow_import(CrossProcess *process, const CrossObject *requester, const Import *import) {
    CrossLookup *lookup = add_lookup(process, import->name, requester);
    lookup->kind = import->kind;
    lookup->object = loaded_as(process, import->name);
    if (!lookup->object)
        find(process, lookup);

    const Slice *slice = lookup->object ? lookup->object->slice : NULL;
    FOR_EACH (procedure, import->procedures)
        if (slice && slice->exports_known && !slice_exports(slice, procedure))
            VEC_PUSH(process->disk->arena, lookup->missing_procedures, procedure);
}

/* Follows the imports of all that the lookups from `first` on have loaded, and so on. */
static void expand(CrossProcess *process, size_t first) {
    for (size_t i = first; i < process->lookups.n; i++) {
        CrossObject *object = process->lookups.items[i]->object;
        if (!object || object->expanded || process->lookups.items[i]->kind == IMPORT_DELAYED)
            continue;
        object->expanded = true;
        FOR_EACH (import, object->slice->imports)
            if (!process->disk->too_large)
                follow_import(process, object, &import);
    }
}

static void start(CrossProcess *process, const char *program) {
    CrossLookup *lookup = add_lookup(process, program, NULL);
    try_file(process, lookup, "path", program);
    process->program = lookup->object;
    expand(process, 0);
}

CrossProcess *cross_run(CrossDisk *disk, const char *processor, const char *program, const char *name) {
    CrossProcess *process = ARENA_NEW(disk->arena, CrossProcess, .disk = disk, .processor = processor);
    if (program)
        start(process, program);

    size_t first = process->lookups.n;
    CrossLookup *root = add_lookup(process, name, process->program);
    process->root = root;
    root->object = loaded_as(process, name);
    if (!root->object && has_slash(name) && name[0] != '@')
        try_file(process, root, "path", name);
    else if (!root->object)
        find(process, root);
    if (!program && root->object && root->object->slice->kind == SLICE_PROGRAM)
        process->program = root->object;
    expand(process, first);
    return process;
}
