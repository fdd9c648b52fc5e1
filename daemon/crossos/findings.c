#include "crossos/findings.h"

#include <dirent.h>
#include <strings.h>

#include "answer/finding.h"
#include "base/path.h"
#include "crossos/libraries.h"
#include "inquiry/report.h"

enum {
    FAILURES_DIAGNOSED_MAX = 32,
    PROCEDURES_SHOWN_MAX = 3,
    DEPTH_MAX = 8,
    NEARBY_DEPTH_MAX = 4,
    /* For each tree, so that a huge one does not starve the next. */
    DIRECTORIES_MAX = 3000,
    ENTRIES_MAX = 50000,
    COPIES_OPENED_MAX = 32,
};

typedef struct Copies {
    const CrossFile *good;
    const CrossFile *other_version;
    const CrossFile *other_processor;
} Copies;

typedef struct CrossFault {
    const CrossProcess *process;
    Arena *arena;
    const CrossLookup *lookup;
    const CrossStep *blocker; /* NULL if no path led to anything */
    Copies copies;
    Finding finding;
} CrossFault;

/* The system's own trees, rubbish, and this host's kernel. */
static const char *const shunned[] = {"/System", "/private",  "/Volumes", "/[Ww][Ii][Nn][Dd][Oo][Ww][Ss]",
                                      "/proc",   "/sys",      "/dev",     "*/$R[Ee][Cc]*",
                                      "*/.git",  "*/.Trash*", NULL};

typedef struct Survey {
    Strings paths;         /* of all that is named like a library, the nearest first */
    const char *cut_short; /* the first tree that was too large to be seen whole, or NULL */
} Survey;

typedef struct Visit {
    const Node *directory;
    unsigned depth_left;
} Visit;

typedef VEC(Visit) Visits;

static void visit(const CrossDisk *disk, Visit at, Entries entries, Visits *queue, Strings *found) {
    FOR_EACH (entry, entries) {
        const char *path = path_join(disk->arena, at.directory->path, entry.name);
        const Node *node = entry.type == DT_DIR || entry.type == DT_UNKNOWN
                               ? host_child(disk->host, at.directory, entry.name)
                               : NULL;
        if (node && S_ISDIR(node->mode)) {
            if (at.depth_left > 0 && !matches_any(path, shunned))
                VEC_PUSH(disk->arena, *queue, (Visit){node, at.depth_left - 1});
        } else if (platform_by_name(path) == disk->platform || ends_with(path, ".so")) {
            VEC_PUSH(disk->arena, *found, path);
        }
    }
}

/* Breadth first, and never through a link. */
static void walk(const CrossDisk *disk, const Node *top, unsigned depth, Survey *found) {
    Visits queue = {0};
    size_t entries_left = ENTRIES_MAX;
    if (top)
        VEC_PUSH(disk->arena, queue, (Visit){top, depth});
    for (size_t i = 0; i < MIN(queue.n, DIRECTORIES_MAX) && entries_left > 0; i++) {
        Entries entries = host_list(disk->host, queue.items[i].directory);
        entries.n = MIN(entries.n, entries_left);
        entries_left -= entries.n;
        visit(disk, queue.items[i], entries, &queue, &found->paths);
    }
    if (top && !found->cut_short && (queue.n > DIRECTORIES_MAX || entries_left == 0))
        found->cut_short = top->path;
}

static void walk_near(const CrossDisk *disk, const CrossObject *object, Survey *found) {
    const Node *directory = object ? object->file.resolution.node->parent : NULL;
    if (!directory)
        return;
    walk(disk, directory, NEARBY_DEPTH_MAX, found);
    /* As for bin and lib; but /home and its like are no part of one program. */
    if (directory->parent && has_slash(directory->parent->path + 1))
        walk(disk, directory->parent, NEARBY_DEPTH_MAX, found);
}

static Survey survey_disk(const CrossProcess *process) {
    const CrossDisk *disk = process->disk;
    Survey found = {0};
    walk_near(disk, process->root->object, &found);
    if (process->program != process->root->object)
        walk_near(disk, process->program, &found);
    FOR_STRINGS (place, disk->whole ? platform_places(disk->platform) : NULL)
        walk(disk, host_directory(disk->host, cross_spelling(disk->host, place)), DEPTH_MAX, &found);
    return found;
}

/* What is left of libcudart.8.0.dylib or cudart64_110.dll without the version and the ending. */
static size_t stem_length(const char *name) {
    const char *ending = strrchr(name, '.');
    size_t length = ending ? (size_t)(ending - name) : strlen(name);
    while (length > 0 && strchr(DIGITS "._-", name[length - 1]))
        length--;
    return length;
}

static bool is_sibling(const char *a, const char *b) {
    size_t length = stem_length(a);
    return length > 0 && length == stem_length(b) && strncasecmp(a, b, length) == 0;
}

static const CrossFile **slot_for(Copies *copies, const CrossStep *step, const char *leaf) {
    bool exact = strcasecmp(path_basename(step->file.path), leaf) == 0;
    if (step->outcome != OUTCOME_FOUND)
        return exact && step->outcome == OUTCOME_WRONG_ARCHITECTURE ? &copies->other_processor : NULL;
    const char *install_name = step->slice->install_name;
    return exact || (install_name && streq(path_basename(install_name), leaf)) ? &copies->good
                                                                               : &copies->other_version;
}

static Copies find_copies(const CrossProcess *process, Survey survey, const char *name) {
    const char *leaf = path_basename(name);
    Copies copies = {0};
    size_t n_opened = 0;
    /* The very name first, so that it is not crowded out. */
    for (int pass = 0; pass < 2; pass++) {
        FOR_EACH (path, survey.paths) {
            const char *other = path_basename(path);
            if (copies.good || n_opened == COPIES_OPENED_MAX)
                return copies;
            if (pass == 0 ? strcasecmp(other, leaf) != 0 : !is_sibling(other, leaf))
                continue;
            n_opened++;
            CrossStep step = cross_judge(process, cross_open(process->disk, path));
            const CrossFile **slot = slot_for(&copies, &step, leaf);
            if (slot && !*slot)
                *slot = arena_copy(process->disk->arena, &step.file, sizeof(step.file));
        }
    }
    return copies;
}

#define say(fault, ...) finding_add_hint((fault)->arena, &(fault)->finding, false, __VA_ARGS__)

static const char *relative_path(Arena *arena, const char *from, const char *to) {
    const char *up = "";
    for (; !streq(from, "/") && !path_below(to, from); from = path_dirname(arena, from))
        up = path_join(arena, up, "..");
    const char *down = streq(from, "/") ? to + 1 : path_below(to, from);
    return *down ? path_join(arena, up, down) : up;
}

/* Files that were copied here lie elsewhere on the Mac, so only their places among each other hold. */
static const char *as_seen_by(const CrossFault *fault, const CrossObject *object, const char *path) {
    if (fault->process->disk->whole)
        return path;
    const char *relative = relative_path(fault->arena, cross_object_directory(fault->arena, object), path);
    return *relative ? path_join(fault->arena, "@loader_path", relative) : "@loader_path";
}

static bool needs_signature(const CrossObject *object) {
    FOR_EACH (slice, object->file.binary->slices)
        if (slice.is_signed || streq(slice.processor, "arm64"))
            return true;
    return false;
}

static const char *operand(Arena *arena, const char *path) {
    return path[0] == '-' ? path_join(arena, ".", path) : path;
}

static void edit(CrossFault *fault, const CrossObject *object, const char *purpose,
                 const char *const *options) {
    const char *file = operand(fault->arena, object->file.path);
    Hint *hint = say(fault, "On the Mac, %s. %s", purpose,
                     needs_signature(object)
                         ? "That breaks the file's signature, which arm64 insists on, so sign it again."
                         : "It holds however the program is started.");
    Action action = action_running(fault->arena, ACTION_RUN_COMMAND, options);
    VEC_INSERT(fault->arena, action.words, 0, "install_name_tool");
    VEC_PUSH(fault->arena, action.words, file);
    VEC_PUSH(fault->arena, hint->actions, action);
    if (needs_signature(object))
        hint_add_command(fault->arena, hint, STRINGS("codesign", "--force", "--sign", "-", file));
}

/* The directory that @rpath has to stand for, or NULL if none leads to the copy. */
static const char *run_path_for(const CrossFault *fault) {
    const char *copy = fault->copies.good->path;
    const char *tail = starts_with(fault->lookup->name, "@rpath");
    if (is_empty(tail) || tail[0] != '/' || !ends_with(copy, tail) || streq(copy, tail))
        return NULL;
    return arena_strndup(fault->arena, copy, strlen(copy) - strlen(tail));
}

/* A run path serves all that is loaded below its holder, so it goes on the file that was asked about. */
static const CrossObject *top_of_chain(const CrossFault *fault) {
    const CrossObject *object = fault->lookup->requester;
    while (object != fault->process->root->object && object->found_by->requester)
        object = object->found_by->requester;
    return object;
}

static void lead_dyld_to_copy(CrossFault *fault) {
    Arena *arena = fault->arena;
    const CrossObject *requester = fault->lookup->requester;
    const char *directory = run_path_for(fault);
    if (directory) {
        const CrossObject *top = top_of_chain(fault);
        edit(fault, top, arena_printf(arena, "give %s a run path", path_basename(top->file.path)),
             STRINGS("-add_rpath", as_seen_by(fault, top, directory)));
    } else {
        edit(fault, requester,
             arena_printf(arena, "make %s ask for that copy", path_basename(requester->file.path)),
             STRINGS("-change", fault->lookup->name, as_seen_by(fault, requester, fault->copies.good->path)));
    }
}

static void lead_windows_to_copy(CrossFault *fault) {
    const CrossDisk *disk = fault->process->disk;
    const char *directory = path_dirname(fault->arena, fault->copies.good->path);
    if (disk->whole)
        directory = arena_printf(fault->arena, "C:%s",
                                 strings_join(fault->arena, text_split(fault->arena, directory, "/"), "\\"));
    say(fault,
        "On Windows, add %s to PATH and start the program anew, or copy the DLLs from there into the "
        "program's folder. Python 3.8 and later ignore PATH: call os.add_dll_directory() first.",
        directory);
}

static void use_copy(CrossFault *fault) {
    const CrossFile *copy = fault->copies.good;
    if (fault->process->disk->platform == PLATFORM_WINDOWS && !fault->blocker &&
        !has_slash(fault->lookup->name))
        lead_windows_to_copy(fault);
    else if (fault->process->disk->platform == PLATFORM_WINDOWS && fault->blocker)
        say(fault, "Move %s aside, and put %s in its place.", fault->blocker->file.path, copy->path);
    else if (fault->lookup == fault->process->root || !fault->lookup->requester)
        say(fault, "Open %s instead, by its whole path.", copy->path);
    else if (copy->resolution.exposed)
        say(fault, "Any user could have put %s there. If you trust it, move it beside %s and ask again.",
            copy->path, fault->lookup->requester->file.path);
    else
        lead_dyld_to_copy(fault);
}

static void match_architecture(CrossFault *fault) {
    const CrossFile *file = &fault->blocker->file;
    const CrossObject *program = fault->process->program;
    const char *other = file->binary->slices.items[0].processor;
    say(fault, "Use the %s build of %s.", fault->process->processor, path_basename(file->path));
    if (program && fault->lookup == fault->process->root)
        say(fault, "Run the %s build of %s.", other, path_basename(program->file.path));
}

static void install(CrossFault *fault) {
    const char *name = path_basename(fault->lookup->name);
    const KnownLibrary *known = known_library(fault->process->disk->platform, name);
    bool windows = fault->process->disk->platform == PLATFORM_WINDOWS;
    const char *verb = fault->blocker ? "Reinstall" : "Install";
    say(fault, "%s %s, which comes with %s.%s", verb, name,
        known ? known->source : "the software that it is part of",
        windows ? " Do not fetch it from a DLL download site." : "");
    if (fault->finding.cause == CAUSE_WRONG_VERSION && fault->lookup->requester)
        say(fault, "Use a build of %s for the version that is there. Renaming a library does not work.",
            path_basename(fault->lookup->requester->file.path));
}

static void add_hints(CrossFault *fault) {
    const CrossLookup *lookup = fault->lookup;
    if (fault->copies.good)
        use_copy(fault);
    else if (lookup->object)
        say(fault, "Use the release of %s that %s was built with; this one is probably older.", lookup->name,
            path_basename(lookup->requester->file.path));
    else if (fault->blocker && fault->blocker->outcome == OUTCOME_WRONG_ARCHITECTURE)
        match_architecture(fault);
    else
        install(fault);
    for (size_t i = 0; i < fault->finding.hints.n; i++)
        fault->finding.hints.items[i].in_target = true;
}

SearchEntries cross_describe_search(Arena *arena, const CrossLookup *lookup) {
    SearchEntries entries = {0};
    FOR_EACH (step, lookup->steps)
        VEC_PUSH(arena, entries, (SearchEntry){step.source, step.file.path, outcome_name(step.outcome)});
    return entries;
}

#define conclude(fault, its_cause, ...)                                                                      \
    ((fault)->finding.cause = (its_cause),                                                                   \
     finding_set_summary((fault)->arena, &(fault)->finding, __VA_ARGS__))

static bool is_macos(const CrossFault *fault) {
    return fault->process->disk->platform == PLATFORM_MACOS;
}

static void missing_procedure(CrossFault *fault) {
    const CrossLookup *lookup = fault->lookup;
    const char *path = lookup->object->file.path;
    conclude(fault, CAUSE_UNDEFINED_SYMBOL, path, "%s lacks %s, which %s imports from it.", path,
             strings_summarize(fault->arena, lookup->missing_procedures, PROCEDURES_SHOWN_MAX),
             path_basename(lookup->requester->file.path));
    finding_add_evidence(fault->arena, &fault->finding,
                         "Windows says \"The specified procedure could not be found\" (error 127).");
}

static void wrong_architecture(CrossFault *fault, const CrossFile *file) {
    const CrossProcess *process = fault->process;
    const CrossObject *first = process->objects.n > 0 ? process->objects.items[0] : NULL;
    conclude(fault, CAUSE_WRONG_ARCHITECTURE, file->path, "%s is built for %s, but %s %s.", file->path,
             binary_processors(fault->arena, file->binary),
             first ? arena_printf(fault->arena, "%s runs as", path_basename(first->file.path))
                   : "the program is",
             process->processor);
    if (!is_macos(fault))
        finding_add_evidence(fault->arena, &fault->finding,
                             "A process loads only DLLs of its own kind: 32-bit (i386) and 64-bit ones do "
                             "not mix. Windows says \"not a valid Win32 application\" (error 193).");
}

static void blocked(CrossFault *fault) {
    const CrossFile *file = &fault->blocker->file;
    const Node *link = file->resolution.culprit;
    if (fault->blocker->outcome == OUTCOME_WRONG_ARCHITECTURE)
        wrong_architecture(fault, file);
    else if (fault->blocker->outcome == OUTCOME_DANGLING)
        conclude(fault, CAUSE_DANGLING_SYMLINK, link->path, "%s points at %s, which is gone.", link->path,
                 link->target);
    else if (fault->blocker->outcome == OUTCOME_LOOP)
        conclude(fault, CAUSE_SYMLINK_LOOP, file->path, "%s leads into a circle of links.", file->path);
    else
        conclude(fault, CAUSE_INVALID_FILE, file->path, "%s %s.", file->path, fault->blocker->reason);
    if (fault->copies.good)
        finding_add_evidence(fault->arena, &fault->finding, "%s is a good copy.", fault->copies.good->path);
}

static void write_run_paths(CrossFault *fault) {
    const CrossObject *requester = fault->lookup->requester;
    if (!requester || !path_below(fault->lookup->name, "@rpath"))
        return;
    Strings paths = {0};
    for (const CrossObject *object = requester; object; object = object->found_by->requester)
        FOR_EACH (path, object->slice->run_paths)
            VEC_PUSH(fault->arena, paths, path);

    if (paths.n == 0)
        finding_add_evidence(fault->arena, &fault->finding,
                             "@rpath stands for the run paths (LC_RPATH) of %s and of what loads it, and "
                             "there are none.",
                             path_basename(requester->file.path));
    else
        finding_add_evidence(fault->arena, &fault->finding, "@rpath stands for %s.",
                             strings_summarize(fault->arena, paths, 8));
}

static void absent(CrossFault *fault, const KnownLibrary *known) {
    const char *name = fault->lookup->name;
    const Copies *copies = &fault->copies;
    bool by_installer = known && known->supplier == SUPPLIER_INSTALLER;

    if (copies->good && !(fault->lookup == fault->process->root && has_slash(name) && name[0] != '@')) {
        const char *directory = path_dirname(fault->arena, copies->good->path);
        conclude(fault, CAUSE_NOT_ON_SEARCH_PATH, directory, "%s is in %s, where %s does not look.", name,
                 directory, is_macos(fault) ? "dyld" : "Windows");
    } else if (copies->other_version && !copies->good && !by_installer) {
        conclude(fault, CAUSE_WRONG_VERSION, name, "%s is not installed; there is only %s.", name,
                 copies->other_version->path);
    } else {
        conclude(fault, CAUSE_NOT_INSTALLED, name,
                 fault->process->disk->whole ? "%s is not installed." : "%s is not among these files.", name);
    }
    fault->finding.kit = known ? known->source : fault->finding.kit;
    write_run_paths(fault);
    if (copies->other_processor && !copies->good)
        finding_add_evidence(fault->arena, &fault->finding, "%s is built for %s, and so of no use.",
                             copies->other_processor->path,
                             binary_processors(fault->arena, copies->other_processor->binary));
    if (known && !copies->good)
        finding_add_evidence(fault->arena, &fault->finding, "It comes with %s.", known->source);
}

static Finding describe_failure(const CrossProcess *process, const CrossLookup *lookup, Survey survey) {
    Arena *arena = process->disk->arena;
    CrossFault fault = {.process = process, .arena = arena, .lookup = lookup};
    fault.finding = (Finding){.severity = lookup->kind == IMPORT_NEEDED ? SEVERITY_ERROR : SEVERITY_NOTE,
                              .library = lookup->name,
                              .kit = lookup->name,
                              .search = cross_describe_search(arena, lookup)};
    if (!lookup->object) {
        fault.blocker = cross_blocker(lookup);
        fault.copies = find_copies(process, survey, lookup->name);
    }

    if (lookup->object)
        missing_procedure(&fault);
    else if (fault.blocker)
        blocked(&fault);
    else
        absent(&fault, known_library(process->disk->platform, path_basename(lookup->name)));
    if (lookup->kind != IMPORT_NEEDED)
        fault.finding.summary =
            arena_printf(arena, "%s %s", fault.finding.summary,
                         lookup->kind == IMPORT_WEAK ? "It is linked weakly, so loading goes on without it."
                                                     : "It is loaded only by the first call into it.");
    for (const CrossObject *object = lookup->requester; object; object = object->found_by->requester)
        VEC_PUSH(arena, fault.finding.needed_by, object->file.path);
    add_hints(&fault);
    return fault.finding;
}

static bool has_action(const Hint *hint, const Action *wanted) {
    FOR_EACH (action, hint->actions)
        if (action_equals(&action, wanted))
            return true;
    return false;
}

/* The edits of an absorbed finding go in front, since signing comes last. */
static void add_finding(Answer *answer, Finding finding) {
    size_t position = report_add(answer, finding);
    Hint *first = answer->findings.items[position].hints.items;
    Actions actions = finding.hints.items[0].actions;
    for (size_t i = actions.n; i-- > 0;)
        if (!has_action(first, &actions.items[i]))
            VEC_INSERT(answer->arena, first->actions, 0, actions.items[i]);
}

/* Those that stop the load come first. */
static CrossLookups failed_lookups(const CrossProcess *process) {
    CrossLookups failed = {0};
    for (ImportKind kind = IMPORT_NEEDED; kind <= IMPORT_DELAYED; kind++)
        FOR_EACH (lookup, process->lookups)
            if (lookup->kind == kind && cross_has_failed(lookup))
                VEC_PUSH(process->disk->arena, failed, lookup);
    return failed;
}

static void note_unseen_paths(const CrossProcess *process, const Finding *finding, Answer *answer) {
    Arena *arena = process->disk->arena;
    if (finding->severity != SEVERITY_ERROR || finding->search.n + finding->needed_by.n == 0 ||
        (finding->cause != CAUSE_NOT_ON_SEARCH_PATH && finding->cause != CAUSE_NOT_INSTALLED &&
         finding->cause != CAUSE_WRONG_VERSION))
        return;
    if (process->disk->platform == PLATFORM_WINDOWS)
        unchecked_add(arena, &answer->unchecked, "the PATH of that machine",
                      "a copy in one of its folders would be found");
    else if (!process->program && path_below(finding->library, "@rpath"))
        unchecked_add(arena, &answer->unchecked, "the program's own run paths", "name it with --for");
}

void cross_add_findings(const CrossProcess *process, Answer *answer) {
    Arena *arena = process->disk->arena;
    CrossLookups failed = failed_lookups(process);
    Survey survey = failed.n > 0 ? survey_disk(process) : (Survey){0};
    if (failed.n > FAILURES_DIAGNOSED_MAX)
        unchecked_add(arena, &answer->unchecked,
                      arena_printf(arena, "%zu more imports", failed.n - FAILURES_DIAGNOSED_MAX),
                      "these fail too; mend the faults above and ask again");
    failed.n = MIN(failed.n, FAILURES_DIAGNOSED_MAX);

    FOR_EACH (lookup, failed) {
        Finding finding = describe_failure(process, lookup, survey);
        note_unseen_paths(process, &finding, answer);
        if (survey.cut_short &&
            (finding.cause == CAUSE_NOT_INSTALLED || finding.cause == CAUSE_WRONG_VERSION))
            unchecked_add(arena, &answer->unchecked, survey.cut_short,
                          "it has more entries than gpulib searches for a copy");
        add_finding(answer, finding);
    }
}
