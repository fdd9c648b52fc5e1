#include "crossos/loader.h"

#include <errno.h>
#include <strings.h>

#include "base/path.h"
#include "crossos/libraries.h"
#include "loader/process.h"

enum {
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

const char *foreign_spelling(Host *host, const char *path) {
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

static int parse_once(ForeignDisk *disk, ForeignFile *file) {
    FOR_EACH (known, disk->parsed) {
        if (known.resolution.node == file->resolution.node) {
            file->binary = known.binary;
            return 0;
        }
    }
    disk->too_large |= disk->parsed.n >= PROCESS_OBJECTS_MAX || disk->bytes_kept > KEPT_BYTES_MAX;
    OpenFile opened = {.fd = -1};
    int r = disk->too_large ? -E2BIG : host_open(disk->host, file->resolution.node, &opened);
    if (r < 0)
        return r;

    _cleanup_close_ int fd = opened.fd;
    file->binary = binary_parse(disk->arena, fd);
    disk->bytes_kept += file->binary->bytes_kept;
    VEC_PUSH(disk->arena, disk->parsed, *file);
    return 0;
}

ForeignFile foreign_open(ForeignDisk *disk, const char *path) {
    ForeignFile file = {.path = foreign_spelling(disk->host, path)};
    file.resolution = host_resolve(disk->host, file.path);
    file.error = file.resolution.node ? -parse_once(disk, &file) : file.resolution.error;
    return file;
}

static ForeignStep judged(Outcome outcome, const char *reason) {
    return (ForeignStep){.outcome = outcome, .reason = reason};
}

static ForeignStep judge_unopened(const ForeignDisk *disk, const ForeignFile *file) {
    if (file->error == ENOENT || file->error == ENOTDIR || file->error == ENAMETOOLONG) {
        const Node *entry = file->resolution.culprit ? host_entry(disk->host, file->path) : NULL;
        return judged(entry && S_ISLNK(entry->mode) ? OUTCOME_DANGLING : OUTCOME_ABSENT, NULL);
    }
    if (file->error == ELOOP)
        return judged(OUTCOME_LOOP, NULL);
    if (file->error == ENXIO)
        return judged(OUTCOME_INVALID, "is not a regular file");
    /* Our rights here say nothing about a user's over there. */
    return judged(OUTCOME_UNKNOWN, arena_printf(disk->arena, "cannot be read (%s)", strerror(file->error)));
}

static const char *other_format(const ForeignDisk *disk, const ForeignFile *file) {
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

static ForeignStep judge_content(const ForeignProcess *process, const ForeignFile *file) {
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
        return (ForeignStep){.outcome = OUTCOME_FOUND, .slice = slice};
    }
    return judged(OUTCOME_WRONG_ARCHITECTURE, NULL);
}

ForeignStep foreign_judge(const ForeignProcess *process, ForeignFile file) {
    ForeignStep step = file.binary ? judge_content(process, &file) : judge_unopened(process->disk, &file);
    step.file = file;
    return step;
}

static Module *module_of(ForeignProcess *process, const ForeignLookup *lookup, const ForeignStep *step) {
    FOR_EACH (module, process->modules)
        if (same_file(module->file.resolution.node, step->file.resolution.node))
            return module;
    Arena *arena = process->disk->arena;
    VEC_PUSH(arena, process->modules, ARENA_NEW(arena, Module, step->file, step->slice, lookup, false));
    if (!process->processor)
        process->processor = step->slice->processor;
    return VEC_LAST(process->modules);
}

bool foreign_try(ForeignProcess *process, ForeignLookup *lookup, const char *source, const char *path) {
    ForeignDisk *disk = process->disk;
    disk->n_paths_tried += 1 + strlen(path) / PATH_BYTES_PER_TRY;
    disk->too_large |= disk->n_paths_tried > PROCESS_PATHS_MAX;
    if (disk->too_large)
        return true;

    ForeignStep step = foreign_judge(process, foreign_open(disk, path));
    step.source = source;
    VEC_PUSH(disk->arena, lookup->steps, step);
    if (step.outcome == OUTCOME_FOUND)
        lookup->module = module_of(process, lookup, &step);
    /* dyld goes on past any file that it cannot use; Windows only past one for another processor. */
    return step.outcome == OUTCOME_FOUND || step.outcome == OUTCOME_UNKNOWN ||
           (step.outcome == OUTCOME_INVALID && disk->platform == PLATFORM_WINDOWS);
}

const char *module_directory(Arena *arena, const Module *module) {
    return path_dirname(arena, module->file.resolution.node->path);
}

const ForeignStep *foreign_blocker(const ForeignLookup *lookup) {
    const ForeignStep *blocker = NULL;
    for (size_t i = 0; i < lookup->steps.n; i++) {
        const ForeignStep *step = &lookup->steps.items[i];
        if (step->outcome != OUTCOME_ABSENT && (!blocker || step->outcome == OUTCOME_UNKNOWN))
            blocker = step;
    }
    return blocker;
}

/* dyld knows a loaded library by its install name, and Windows by its file's name. */
static Module *loaded_as(const ForeignProcess *process, const char *name) {
    FOR_EACH (module, process->modules) {
        if (process->disk->platform == PLATFORM_MACOS
                ? streq_ptr(module->slice->install_name, name) && !starts_with(name, "@loader_path")
                : strcasecmp(path_basename(module->file.path), name) == 0)
            return module;
    }
    return NULL;
}

static void search(ForeignProcess *process, ForeignLookup *lookup) {
    Platform platform = process->disk->platform;
    if (platform == PLATFORM_MACOS)
        dyld_search(process, lookup);
    else
        windows_search(process, lookup);

    const ForeignStep *blocker = foreign_blocker(lookup);
    bool for_plugin = process->root && process->root->module && process->root->module != process->program;
    if (!lookup->module && !blocker && for_plugin &&
        is_supplied_by(platform, path_basename(lookup->name), SUPPLIER_PLUGIN_HOST)) {
        lookup->unseen = "the program that loads this plugin brings these along";
        lookup->undecided = false;
    }
}

static ForeignLookup *add_lookup(ForeignProcess *process, const char *name, const Module *requester) {
    Arena *arena = process->disk->arena;
    ForeignLookup *lookup = ARENA_NEW(arena, ForeignLookup, .name = name, .requester = requester);
    VEC_PUSH(arena, process->lookups, lookup);
    process->disk->too_large |= ++process->disk->n_paths_tried > PROCESS_PATHS_MAX;
    return lookup;
}

static void follow_import(ForeignProcess *process, const Module *requester, const Import *import) {
    ForeignLookup *lookup = add_lookup(process, import->name, requester);
    lookup->kind = import->kind;
    lookup->module = loaded_as(process, import->name);
    if (!lookup->module)
        search(process, lookup);

    const Slice *slice = lookup->module ? lookup->module->slice : NULL;
    FOR_EACH (procedure, import->procedures)
        if (slice && slice->exports_known && !slice_exports(slice, procedure))
            VEC_PUSH(process->disk->arena, lookup->missing_procedures, procedure);
}

/* Follows the imports of all that the lookups from `first` on have loaded, and so on. */
static void expand(ForeignProcess *process, size_t first) {
    for (size_t i = first; i < process->lookups.n; i++) {
        Module *module = process->lookups.items[i]->module;
        if (!module || module->expanded || process->lookups.items[i]->kind == IMPORT_DELAYED)
            continue;
        module->expanded = true;
        FOR_EACH (import, module->slice->imports)
            if (!process->disk->too_large)
                follow_import(process, module, &import);
    }
}

static void start(ForeignProcess *process, const char *program) {
    ForeignLookup *lookup = add_lookup(process, program, NULL);
    foreign_try(process, lookup, "path", program);
    process->program = lookup->module;
    expand(process, 0);
}

ForeignProcess *foreign_run(ForeignDisk *disk, const char *processor, const char *program, const char *name) {
    ForeignProcess *process = ARENA_NEW(disk->arena, ForeignProcess, .disk = disk, .processor = processor);
    if (program)
        start(process, program);

    size_t first = process->lookups.n;
    ForeignLookup *root = add_lookup(process, name, process->program);
    process->root = root;
    root->module = loaded_as(process, name);
    if (!root->module && has_slash(name) && name[0] != '@')
        foreign_try(process, root, "path", name);
    else if (!root->module)
        search(process, root);
    if (!program && root->module && root->module->slice->kind == SLICE_PROGRAM)
        process->program = root->module;
    expand(process, first);
    return process;
}
