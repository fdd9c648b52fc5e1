#include "crossos/crossos.h"

#include <ctype.h>

#include "base/path.h"
#include "catalog/families.h"
#include "crossos/findings.h"
#include "crossos/libraries.h"

enum {
    NAMES_SHOWN_MAX = 12,
};

typedef struct Case {
    const Inquiry *inquiry;
    CrossDisk *disk;
    const char *name;
    const char *program;
    const Binary *first; /* the program, or else the file asked about; NULL if there is neither */
    UncheckedList unchecked;
    Obstacle obstacle;
} Case;

const char *crossos_title(Host *host, const char *path) {
    CrossDisk disk = {.host = host, .arena = host_arena(host)};
    const Binary *binary = cross_open(&disk, path).binary;
    if (!binary || !binary->platform)
        return NULL;
    const char *title = binary_title(disk.arena, binary);
    return arena_printf(disk.arena, "%s (%s)", title, binary->platform == PLATFORM_WINDOWS ? "PE" : "Mach-O");
}

/* Inside --root, C:\Windows is /Windows. */
static const char *without_drive(const Inquiry *inquiry, const char *path) {
    if (!inquiry->question.root || !isalpha((unsigned char)path[0]) || path[1] != ':')
        return path;
    return strings_join(inquiry->arena, text_split(inquiry->arena, path + 2, "\\"), "/");
}

/* Python names its extensions .so on macOS too, so on a Mac's disk that name says nothing. */
static bool is_meant_for_linux(const Case *c) {
    Host *host = c->inquiry->host;
    return is_library_name(path_basename(c->name)) &&
           (!c->disk->whole || host_exists(host, "/etc/os-release") ||
            host_exists(host, inquiry_architecture(c->inquiry)->interpreter));
}

static Platform platform_in_question(Case *c) {
    const char *path = c->program ? c->program : c->name;
    if (c->inquiry->question.unattended || (!c->program && is_meant_for_linux(c)))
        return PLATFORM_NONE;
    /* A bare name after --for is sought on PATH, unless it is one that only those systems use. */
    if (has_slash(path) || (c->program && platform_by_name(path)))
        c->first = cross_open(c->disk, path).binary;
    if (c->first && c->first->platform)
        return c->first->platform;
    c->first = NULL;
    return c->disk->whole && !c->program ? platform_by_name(path) : PLATFORM_NONE;
}

static bool begin(const Inquiry *inquiry, Case *c) {
    const Question *question = &inquiry->question;
    *c = (Case){
        .inquiry = inquiry,
        .disk = ARENA_NEW(inquiry->arena, CrossDisk, .host = inquiry->host, .arena = inquiry->arena,
                          .whole = question->root != NULL, .environment = question->environment),
        .name = without_drive(inquiry, question->name),
        .program = question->program ? without_drive(inquiry, question->program) : NULL,
    };
    c->disk->platform = platform_in_question(c);
    return c->disk->platform != PLATFORM_NONE;
}

bool crossos_is_for_program(const Inquiry *inquiry) {
    Case c;
    return inquiry->question.program && begin(inquiry_about(inquiry, inquiry->question.program), &c);
}

/* Both systems say arm64. */
static const char *asked_processor(const Case *c) {
    const Architecture *architecture = c->inquiry->question.architecture;
    if (!architecture)
        return NULL;
    return streq(architecture->name, "aarch64") ? "arm64" : architecture->name;
}

static bool check_program(Case *c) {
    Arena *arena = c->inquiry->arena;
    CrossProcess process = {.disk = c->disk, .processor = asked_processor(c)};
    CrossStep step = cross_judge(&process, cross_open(c->disk, c->program));
    if (step.slice && step.slice->kind == SLICE_PROGRAM)
        return true;

    c->obstacle.kind = OBSTACLE_BAD_PROGRAM;
    c->obstacle.detail = step.outcome == OUTCOME_WRONG_ARCHITECTURE
                             ? arena_printf(arena, "%s: Built for %s, not for %s", c->program,
                                            binary_processors(arena, c->first), process.processor)
                             : arena_printf(arena, "%s: Not a program that gpulib can read", c->program);
    return false;
}

static Verdict verdict_of(const CrossProcess *process) {
    Verdict verdict = VERDICT_LOADS;
    FOR_EACH (lookup, process->lookups) {
        if (lookup->kind != IMPORT_NEEDED)
            continue;
        if (cross_has_failed(lookup))
            return VERDICT_FAILS;
        if (!lookup->object && (!lookup->unseen || lookup->undecided || lookup == process->root))
            verdict = VERDICT_UNKNOWN;
    }
    return verdict;
}

/* Which slice of a fat file runs depends on the Mac. Without --arch, the one that fares best is shown. */
static const CrossProcess *run_each_slice(Case *c) {
    Arena *arena = c->inquiry->arena;
    VEC(const CrossProcess *) runs = {0};
    for (size_t i = 0; i < c->first->slices.n; i++)
        VEC_PUSH(arena, runs, cross_run(c->disk, c->first->slices.items[i].processor, c->program, c->name));

    const CrossProcess *best = runs.items[0];
    FOR_EACH (run, runs)
        if (verdict_of(run) > verdict_of(best))
            best = run;
    FOR_EACH (run, runs)
        if (verdict_of(run) != verdict_of(best))
            unchecked_add(arena, &c->unchecked, arena_printf(arena, "a process for %s", run->processor),
                          arena_printf(arena, "it fares worse; see --arch %s", run->processor));
    return best;
}

/* NULL if the question has met an obstacle. */
static const CrossProcess *run(Case *c) {
    if (c->program && !check_program(c))
        return NULL;
    const CrossProcess *process = !asked_processor(c) && c->first && c->first->slices.n > 1
                                      ? run_each_slice(c)
                                      : cross_run(c->disk, asked_processor(c), c->program, c->name);
    if (c->disk->too_large)
        c->obstacle.kind = OBSTACLE_TOO_MANY_OBJECTS;
    return c->disk->too_large ? NULL : process;
}

static const char *why_unseen(Arena *arena, const CrossLookup *lookup) {
    if (lookup->object || cross_has_failed(lookup))
        return NULL;
    const CrossStep *blocker = cross_blocker(lookup);
    if (blocker && blocker->outcome == OUTCOME_UNKNOWN)
        return arena_printf(arena, "%s %s", blocker->file.path, blocker->reason);
    return lookup->unseen;
}

/* One entry for each reason. */
static void list_unseen(Case *c, const CrossProcess *process) {
    Arena *arena = c->inquiry->arena;
    UncheckedList unseen = {0};
    Strings reasons = {0};
    FOR_EACH (lookup, process->lookups) {
        const char *reason = why_unseen(arena, lookup);
        if (reason && unseen.n < PROCESS_OBJECTS_MAX) {
            unchecked_add(arena, &unseen, lookup->name, reason);
            strings_add(arena, &reasons, reason);
        }
    }
    FOR_EACH (reason, reasons) {
        Strings names = {0};
        FOR_EACH (entry, unseen)
            if (streq(entry.reason, reason))
                VEC_PUSH(arena, names, entry.what);
        unchecked_add(arena, &c->unchecked, strings_summarize(arena, names, NAMES_SHOWN_MAX), reason);
    }
}

static void list_limits(Case *c, const CrossProcess *process, Verdict verdict) {
    Arena *arena = c->inquiry->arena;
    bool windows = c->disk->platform == PLATFORM_WINDOWS;
    if (!windows && verdict == VERDICT_LOADS)
        unchecked_add(arena, &c->unchecked, "symbols and code signatures", "gpulib reads neither for macOS");
    FOR_EACH (object, process->objects)
        if (process->program && streq(VEC_LAST(object->found_by->steps).source, SOURCE_BESIDE_DLL))
            unchecked_add(arena, &c->unchecked, "whether the program looks beside the DLL",
                          "Python does; Java and a plain LoadLibrary need that folder on PATH");
}

static void list_dependencies(const CrossProcess *process, Answer *answer) {
    Arena *arena = process->disk->arena;
    Strings failed = {0};
    bool after_root = false;
    FOR_EACH (lookup, process->lookups) {
        const CrossObject *object = lookup->object;
        if (after_root && (object ? object->found_by == lookup
                                  : failed.n < PROCESS_OBJECTS_MAX && cross_has_failed(lookup) &&
                                        strings_add(arena, &failed, lookup->name))) {
            Dependencies *list =
                lookup->kind == IMPORT_DELAYED ? &answer->opened_later : &answer->dependencies;
            VEC_PUSH(arena, *list,
                     (Dependency){lookup->name, object ? object->file.path : NULL,
                                  lookup->requester->file.path,
                                  object ? VEC_LAST(lookup->steps).source : NULL});
        }
        after_root |= lookup == process->root;
    }
}

static const CrossFile *file_of(const CrossLookup *lookup) {
    const CrossStep *blocker = cross_blocker(lookup);
    if (lookup->object)
        return &lookup->object->file;
    return blocker && blocker->file.resolution.node ? &blocker->file : NULL;
}

static Answer answer_for(Case *c, const CrossProcess *process) {
    Arena *arena = c->inquiry->arena;
    const CrossFile *file = file_of(process->root);
    Answer answer = {
        .arena = arena,
        .query = c->inquiry->question.name,
        .verdict = verdict_of(process),
        .path = file ? file->path : NULL,
        .real_path = file ? file->resolution.node->path : NULL,
        .search = cross_describe_search(arena, process->root),
    };
    list_dependencies(process, &answer);
    if (answer.verdict == VERDICT_LOADS)
        VEC_PUSH(arena, answer.checked,
                 arena_printf(arena, "the file and the %zu %s that it needs here, by the rules of %s for %s",
                              answer.dependencies.n, answer.dependencies.n == 1 ? "library" : "libraries",
                              platform_name(c->disk->platform),
                              process->processor ? process->processor : "any processor"));
    list_unseen(c, process);
    list_limits(c, process, answer.verdict);
    answer.unchecked = c->unchecked;
    cross_add_findings(process, &answer);
    return answer;
}

bool crossos_why(const Inquiry *inquiry, Answer *ret) {
    Case c;
    if (!begin(inquiry, &c))
        return false;
    const CrossProcess *process = run(&c);
    *ret = process ? answer_for(&c, process)
                   : (Answer){inquiry->arena, c.obstacle, .query = inquiry->question.name,
                              .verdict = VERDICT_UNKNOWN};
    return true;
}

bool crossos_resolve(const Inquiry *inquiry, Resolved *ret) {
    Case c;
    if (!begin(inquiry, &c))
        return false;
    const CrossProcess *process = run(&c);
    const CrossObject *object = process ? process->root->object : NULL;
    const char *unseen = process ? why_unseen(inquiry->arena, process->root) : NULL;
    *ret = (Resolved){c.obstacle, object ? object->file.path : NULL,
                      object ? object->file.resolution.node->path : NULL};
    if (unseen)
        unchecked_add(inquiry->arena, &ret->unchecked, c.name, unseen);
    return true;
}
