#include "crossos/findings.h"

#include "base/path.h"
#include "crossos/advice.h"
#include "crossos/libraries.h"

enum {
    FAULTS_DIAGNOSED_MAX = 32,
    PROCEDURES_SHOWN_MAX = 3,
};

bool foreign_has_failed(const ForeignLookup *lookup) {
    if (lookup->module)
        return lookup->missing_procedures.n > 0;
    const ForeignStep *blocker = foreign_blocker(lookup);
    return !lookup->unseen && !(blocker && blocker->outcome == OUTCOME_UNKNOWN);
}

SearchEntries describe_foreign_search(Arena *arena, const ForeignLookup *lookup) {
    SearchEntries entries = {0};
    FOR_EACH (step, lookup->steps)
        VEC_PUSH(arena, entries, (SearchEntry){step.source, step.file.path, outcome_name(step.outcome)});
    return entries;
}

_printf_(4, 5) static void conclude(ForeignFault *fault, Cause cause, const char *subject, const char *format,
                                    ...) {
    va_list arguments;
    va_start(arguments, format);
    fault->finding.cause = cause;
    fault->finding.subject = subject;
    fault->finding.summary = arena_vprintf(fault->arena, format, arguments);
    va_end(arguments);
}

static bool is_macos(const ForeignFault *fault) {
    return fault->process->disk->platform == PLATFORM_MACOS;
}

static void missing_procedure(ForeignFault *fault) {
    const ForeignLookup *lookup = fault->lookup;
    const char *path = lookup->module->file.path;
    conclude(fault, CAUSE_UNDEFINED_SYMBOL, path, "%s lacks %s, which %s imports from it.", path,
             strings_summarize(fault->arena, lookup->missing_procedures, PROCEDURES_SHOWN_MAX),
             path_basename(lookup->requester->file.path));
    finding_add_evidence(fault->arena, &fault->finding,
                         "Windows says \"The specified procedure could not be found\" (error 127).");
}

static void wrong_architecture(ForeignFault *fault, const ForeignFile *file) {
    const ForeignProcess *process = fault->process;
    const Module *first = process->modules.n > 0 ? process->modules.items[0] : NULL;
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

static void blocked(ForeignFault *fault) {
    const ForeignFile *file = &fault->blocker->file;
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

static void write_run_paths(ForeignFault *fault) {
    const Module *requester = fault->lookup->requester;
    if (!requester || !path_below(fault->lookup->name, "@rpath"))
        return;
    Strings paths = {0};
    for (const Module *module = requester; module; module = module->found_by->requester)
        FOR_EACH (path, module->slice->run_paths)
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

static void absent(ForeignFault *fault, const ForeignLibrary *known) {
    const char *name = fault->lookup->name;
    const ForeignCopies *copies = &fault->copies;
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
    write_run_paths(fault);
    if (copies->other_processor && !copies->good)
        finding_add_evidence(fault->arena, &fault->finding, "%s is built for %s, and so of no use.",
                             copies->other_processor->path,
                             binary_processors(fault->arena, copies->other_processor->binary));
    if (known && !copies->good)
        finding_add_evidence(fault->arena, &fault->finding, "It comes with %s.", known->source);
}

static Finding describe_fault(const ForeignProcess *process, const ForeignLookup *lookup, Strings survey) {
    Arena *arena = process->disk->arena;
    ForeignFault fault = {.process = process, .arena = arena, .lookup = lookup};
    fault.finding = (Finding){.severity = lookup->kind == IMPORT_NEEDED ? SEVERITY_ERROR : SEVERITY_NOTE,
                              .library = lookup->name,
                              .search = describe_foreign_search(arena, lookup)};
    if (!lookup->module) {
        fault.blocker = foreign_blocker(lookup);
        fault.copies = foreign_copies(process, survey, lookup->name);
    }

    if (lookup->module)
        missing_procedure(&fault);
    else if (fault.blocker)
        blocked(&fault);
    else
        absent(&fault, foreign_library(process->disk->platform, path_basename(lookup->name)));
    if (lookup->kind != IMPORT_NEEDED)
        fault.finding.summary =
            arena_printf(arena, "%s %s", fault.finding.summary,
                         lookup->kind == IMPORT_WEAK ? "It is linked weakly, so loading goes on without it."
                                                     : "It is loaded only by the first call into it.");
    for (const Module *module = lookup->requester; module; module = module->found_by->requester)
        VEC_PUSH(arena, fault.finding.needed_by, module->file.path);
    add_foreign_advice(&fault);
    return fault.finding;
}

/* Libraries that are installed, and therefore missed, together. */
static bool come_together(Platform platform, const Finding *a, const Finding *b) {
    const ForeignLibrary *known = foreign_library(platform, path_basename(a->library));
    return (a->cause == CAUSE_NOT_INSTALLED || a->cause == CAUSE_WRONG_VERSION) && known &&
           known == foreign_library(platform, path_basename(b->library));
}

static bool has_command(const Hint *hint, const char *command) {
    FOR_EACH (action, hint->actions)
        if (streq_ptr(action.value, command))
            return true;
    return false;
}

/* Edits go in front, since signing comes last. */
static void merge(Arena *arena, Finding *first, const Finding *other) {
    if (!streq(first->summary, other->summary))
        finding_add_evidence(arena, first, "Likewise: %s", other->summary);
    Actions actions = other->hints.items[0].actions;
    for (size_t i = actions.n; i-- > 0;)
        if (!has_command(first->hints.items, actions.items[i].value))
            VEC_INSERT(arena, first->hints.items[0].actions, 0, actions.items[i]);
}

static void add_finding(const ForeignDisk *disk, Findings *findings, Finding finding) {
    for (size_t i = 0; i < findings->n; i++) {
        Finding *first = &findings->items[i];
        if (first->cause == finding.cause && first->severity == finding.severity &&
            (streq(first->subject, finding.subject) || come_together(disk->platform, first, &finding))) {
            merge(disk->arena, first, &finding);
            return;
        }
    }
    VEC_PUSH(disk->arena, *findings, finding);
}

/* Those that stop the load come first. */
static ForeignLookups failed_lookups(const ForeignProcess *process) {
    ForeignLookups failed = {0};
    for (ImportKind kind = IMPORT_NEEDED; kind <= IMPORT_DELAYED; kind++)
        FOR_EACH (lookup, process->lookups)
            if (lookup->kind == kind && foreign_has_failed(lookup))
                VEC_PUSH(process->disk->arena, failed, lookup);
    return failed;
}

static void note_unseen_paths(const ForeignProcess *process, const Finding *finding, Answer *answer) {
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

void add_foreign_findings(const ForeignProcess *process, Answer *answer) {
    Arena *arena = process->disk->arena;
    ForeignLookups failed = failed_lookups(process);
    Strings survey = failed.n > 0 ? foreign_survey(process) : (Strings){0};
    if (failed.n > FAULTS_DIAGNOSED_MAX)
        unchecked_add(arena, &answer->unchecked,
                      arena_printf(arena, "%zu more imports", failed.n - FAULTS_DIAGNOSED_MAX),
                      "these fail too; mend the faults above and ask again");
    failed.n = MIN(failed.n, FAULTS_DIAGNOSED_MAX);

    FOR_EACH (lookup, failed) {
        Finding finding = describe_fault(process, lookup, survey);
        note_unseen_paths(process, &finding, answer);
        add_finding(process->disk, &answer->findings, finding);
    }
}
