/* Picks from a trace the starts and the calls of dlopen() that are worth a question. */
#include "base/path.h"
#include "catalog/families.h"
#include "catalog/icd-vendors.h"
#include "trace/parts.h"

enum {
    SUSPECTS_MAX = 128, /* of each fate */
    NAMES_PASSED_OVER_MAX = 64,
};

/* The loader reads these once, at the start. The others count as they are when a library reads them. */
static const char *const read_at_start[] = {"LD_*", "GLIBC_TUNABLES", NULL};

typedef struct Picker {
    Arena *arena;
    const TracedRun *run;
    Suspects by_fate[FATE_COUNT];
    Suspects failed; /* of the present process, while its tries are gathered */
    bool has_too_many;
    Strings passed_over;
} Picker;

static Surroundings surroundings_at(Arena *arena, const TracedProcess *process, const TracedOpen *open) {
    if (!open)
        return process->surroundings;
    Surroundings surroundings = {{0}, open->surroundings.directory, process->surroundings.emptied};
    FOR_EACH (variable, process->surroundings.environment)
        if (matches_any(variable.name, read_at_start))
            VEC_PUSH(arena, surroundings.environment, variable);
    FOR_EACH (variable, open->surroundings.environment)
        if (!matches_any(variable.name, read_at_start))
            VEC_PUSH(arena, surroundings.environment, variable);
    return surroundings;
}

static const TracedOpen *last_open(const TracedProcess *process) {
    return process->opens.n > 0 ? &VEC_LAST(process->opens) : NULL;
}

/* A library that has loaded reads its variables later, when it is first used. */
Suspect suspect_of_open(Arena *arena, const TracedProcess *process, const TracedOpen *open, Fate fate) {
    Suspect suspect = {fate, open ? open->name : process->program, process, open};
    suspect.surroundings = surroundings_at(arena, process, fate == FATE_LOADED ? last_open(process) : open);
    suspect.surroundings.directory = (open ? open->surroundings : process->surroundings).directory;
    return suspect;
}

static bool is_same_environment(Environment a, Environment b) {
    FOR_EACH (variable, a)
        if (!streq_ptr(environment_get(b, variable.name), variable.value))
            return false;
    return a.n == b.n;
}

static bool is_same_question(const Suspect *a, const Suspect *b) {
    return streq(a->name, b->name) && streq(a->process->program, b->process->program) &&
           streq_ptr(a->open ? a->open->opener : NULL, b->open ? b->open->opener : NULL) &&
           streq_ptr(a->java_path, b->java_path) &&
           streq_ptr(a->surroundings.directory, b->surroundings.directory) &&
           is_same_environment(a->surroundings.environment, b->surroundings.environment);
}

static void add(Picker *picker, Suspect suspect) {
    Suspects *suspects = &picker->by_fate[suspect.fate];
    FOR_EACH (other, *suspects)
        if (is_same_question(&other, &suspect))
            return;
    if (suspects->n < SUSPECTS_MAX)
        VEC_PUSH(picker->arena, *suspects, suspect);
    else
        picker->has_too_many = true;
}

static bool joins_earlier_try(Picker *picker, const TracedOpen *open) {
    for (size_t i = 0; i < picker->failed.n; i++) {
        Suspect *earlier = &picker->failed.items[i];
        if (is_same_library(earlier->name, open->name)) {
            VEC_PUSH(picker->arena, earlier->tries, open);
            return true;
        }
    }
    return false;
}

static void pick_failure(Picker *picker, const TracedProcess *process, const TracedOpen *open) {
    Suspect suspect = {FATE_FAILED, open->name, process, open};
    bool matters = may_have_hurt(picker->run, &suspect);
    if ((!matters && picker->passed_over.n == NAMES_PASSED_OVER_MAX) ||
        was_replaced(&picker->run->trace, process, open, open->name) || joins_earlier_try(picker, open))
        return;
    if (!matters) {
        strings_add(picker->arena, &picker->passed_over, open->name);
        return;
    }
    suspect = suspect_of_open(picker->arena, process, open, FATE_FAILED);
    VEC_PUSH(picker->arena, suspect.tries, open);
    VEC_PUSH(picker->arena, picker->failed, suspect);
}

/* It has been looked at and put back, and another copy taken. */
static bool was_exchanged(const TracedProcess *process, const TracedOpen *open) {
    for (const TracedOpen *later = open + 1; open->outcome == OPEN_CLOSED && later <= last_open(process);
         later++)
        if (is_loaded(later) && is_same_library(later->name, open->name))
            return true;
    return false;
}

static bool may_have_killed(const Picker *picker, const TracedProcess *process, const TracedOpen *open) {
    return may_have_died_of_symbol(picker->run, process) && (is_jni(open) || open == last_open(process));
}

/* Such a loader tries every vendor, and the question about it judges which of them are missed. */
static void pick_api_loader(Picker *picker, const TracedProcess *process, const TracedOpen *open) {
    Suspect suspect = suspect_of_open(picker->arena, process, open, FATE_LOADED);
    suspect.name = open->opener;
    add(picker, suspect);
}

static void pick_open(Picker *picker, const TracedProcess *process, const TracedOpen *open) {
    const char *opener = open->opener ? path_basename(open->opener) : "";
    /* libc's own are name services and character sets. */
    if (!*open->name || streq(opener, "libc.so.6"))
        return;
    if (api_of_loader(opener) != API_COUNT)
        pick_api_loader(picker, process, open);
    else if (!is_loaded(open))
        pick_failure(picker, process, open);
    else if ((has_gpu_library(open->mapped) && !was_exchanged(process, open)) ||
             may_have_killed(picker, process, open))
        add(picker, suspect_of_open(picker->arena, process, open, FATE_LOADED));
}

/* The JVM looks among its own libraries first. */
static bool is_own_directory_of_jvm(const TracedProcess *process, const char *directory) {
    FOR_EACH (open, process->opens)
        if (open.opener && streq_ptr(path_below(open.name, directory), "libjava.so"))
            return true;
    return false;
}

/* NULL if it was found after all. */
static const char *java_path_without(Arena *arena, const TracedProcess *process, const char *name) {
    Strings directories = {0};
    FOR_EACH (look, process->java_looks)
        if (look.found && streq(path_basename(look.path), name))
            return NULL;
    FOR_EACH (look, process->java_looks) {
        const char *directory = streq(path_basename(look.path), name) ? path_dirname(arena, look.path) : NULL;
        if (directory && directories.n < SUSPECTS_MAX && !is_own_directory_of_jvm(process, directory))
            strings_add(arena, &directories, directory);
    }
    return directories.n > 0 ? strings_join(arena, directories, ":") : NULL;
}

/* Many bindings then unpack it from their jar, under its name with something random after it. */
static bool was_unpacked(const TracedProcess *process, const char *name) {
    FOR_EACH (open, process->opens)
        if (is_jni(&open) && strncmp(path_basename(open.name), name, strcspn(name, ".")) == 0)
            return true;
    return false;
}

static void pick_java_misses(Picker *picker, const TracedProcess *process) {
    Strings names = {0};
    FOR_EACH (look, process->java_looks)
        if (!look.found && names.n < SUSPECTS_MAX)
            strings_add(picker->arena, &names, path_basename(look.path));

    FOR_EACH (name, names) {
        const char *java_path = java_path_without(picker->arena, process, name);
        if (java_path && !was_unpacked(process, name))
            add(picker, (Suspect){FATE_NOT_ON_JAVA_PATH, name, process, .surroundings = process->surroundings,
                                  .java_path = java_path});
    }
}

static void pick_process(Picker *picker, const TracedProcess *process) {
    if (process->started ? has_gpu_library(process->mapped) : !process->restarted)
        add(picker,
            suspect_of_open(picker->arena, process, NULL, process->started ? FATE_LOADED : FATE_FAILED));
    for (size_t i = 0; i < process->opens.n; i++)
        pick_open(picker, process, &process->opens.items[i]);
    FOR_EACH (suspect, picker->failed)
        add(picker, suspect);
    picker->failed.n = 0;
    pick_java_misses(picker, process);
}

Suspects find_suspects(Inquiry *inquiry, const TracedRun *run, Answer *answer) {
    Arena *arena = inquiry->arena;
    Picker picker = {arena, run};
    for (size_t i = 0; i < run->trace.processes.n; i++)
        pick_process(&picker, &run->trace.processes.items[i]);
    picker.by_fate[FATE_UNSEEN] = find_unseen(inquiry, run, answer);

    if (picker.passed_over.n > 0)
        unchecked_add(arena, &answer->unchecked, strings_summarize(arena, picker.passed_over, 4),
                      "tried in vain, with no sign of a bearing on GPUs; `gpulibctl why` takes any name");
    if (picker.has_too_many)
        unchecked_add(arena, &answer->unchecked, "further libraries",
                      "there were too many; run a smaller part of the command");

    Suspects suspects = {0};
    FOR_ROWS (row, picker.by_fate)
        FOR_EACH (suspect, *row)
            VEC_PUSH(arena, suspects, suspect);
    return suspects;
}
