/* What a trace adds to a finding: who met the fault, and in which environment. */
#include "answer/finding.h"
#include "base/path.h"
#include "catalog/families.h"
#include "trace/parts.h"

enum {
    DIFFERENCES_SHOWN_MAX = 4,
    EVIDENCE_MAX = 24,
    LIBRARIES_COUNTED_MAX = 2048,
};

static void describe_deed(Arena *arena, const Suspect *suspect, Finding *finding) {
    if (!suspect->process)
        return;
    const TracedOpen *open = suspect->open;
    const char *who = arena_printf(arena, "%s (process %u)", suspect->process->program,
                                   open ? open->pid : suspect->process->pid);
    Strings names = {0};
    FOR_EACH (try, suspect->tries)
        if (names.n < EVIDENCE_MAX)
            strings_add(arena, &names, try->name);
    const char *what = names.n > 0 ? strings_summarize(arena, names, 4) : suspect->name;

    if (!open && !suspect->java_path)
        finding_add_evidence(arena, finding, "%s %s.", who,
                             suspect->fate == FATE_FAILED ? "did not start" : "started with this fault");
    else
        finding_add_evidence(arena, finding, "%s %s %s%s.", who,
                             suspect->fate == FATE_LOADED ? "loaded" : "failed to load", what,
                             open && open->opener && !streq(open->opener, suspect->name)
                                 ? arena_printf(arena, ", for %s", open->opener)
                                 : "");
    if (open && open->message && suspect->fate == FATE_FAILED)
        finding_add_evidence(arena, finding, "The loader said: %s", open->message);
}

static const char *value_in_words(const char *value) {
    if (!value)
        return "not set";
    return *value ? value : "empty";
}

static void describe_differences(Arena *arena, Environment callers, const Suspect *suspect,
                                 Finding *finding) {
    if (suspect->surroundings.emptied)
        finding_add_evidence(
            arena, finding,
            "The command gave it a new environment, so an export in your shell may not reach it.");
    size_t n_shown = 0;
    FOR_STRINGS (name, relevant_variables) {
        const char *own = environment_get(suspect->surroundings.environment, name);
        const char *yours = environment_get(callers, name);
        if (!streq_ptr(own, yours) && !matches_any(name, STRINGS("PATH", "HOME")) &&
            n_shown++ < DIFFERENCES_SHOWN_MAX)
            finding_add_evidence(arena, finding, "Its %s was %s, and yours is %s: the command changes it.",
                                 name, value_in_words(own), value_in_words(yours));
    }
}

static void describe_late_change(Arena *arena, const Suspect *suspect, Finding *finding) {
    const char *late =
        suspect->open ? environment_get(suspect->open->surroundings.environment, "LD_LIBRARY_PATH") : NULL;
    if (late && !streq_ptr(late, environment_get(suspect->surroundings.environment, "LD_LIBRARY_PATH")))
        finding_add_evidence(
            arena, finding,
            "It set LD_LIBRARY_PATH to %s itself, too late: the loader reads that at the start.", late);
}

/* A wrapper that only adds to a list passes on what is put in front of it. */
static bool reaches_process(Environment callers, const Suspect *suspect, const Action *action) {
    if (action->kind != ACTION_SET_VARIABLE && action->kind != ACTION_PREPEND_VARIABLE &&
        action->kind != ACTION_UNSET_VARIABLE)
        return true;
    const char *own = environment_get(suspect->surroundings.environment, action->name);
    const char *yours = environment_get(callers, action->name);
    if (streq_ptr(own, yours))
        return own || !suspect->surroundings.emptied;
    return action->kind == ACTION_PREPEND_VARIABLE && own && !is_empty(yours) && starts_with(own, yours);
}

/* The simulation changed the process's environment, which the pasted line may not. Such hints go last. */
static void qualify_hints(Arena *arena, Environment callers, const Suspect *suspect, Finding *finding) {
    Hints hints = {0};
    size_t n_sure = 0;
    FOR_EACH (hint, finding->hints) {
        const char *variable = NULL;
        FOR_EACH (action, hint.actions)
            variable = reaches_process(callers, suspect, &action) ? variable : action.name;
        if (variable) {
            hint.summary =
                arena_printf(arena,
                             "%s The command changes %s on the way, so this may have to go into the "
                             "script or program that starts %s.",
                             hint.summary, variable,
                             path_basename(suspect->process ? suspect->process->program : suspect->name));
            hint.verified = false;
        }
        VEC_INSERT(arena, hints, variable ? hints.n : n_sure++, hint);
    }
    finding->hints = hints;
}

void describe_suspect(Arena *arena, Environment callers, const Suspect *suspect, Finding *finding) {
    /* The kernel's findings are shared between questions. */
    finding->evidence.capacity = finding->evidence.n;
    describe_deed(arena, suspect, finding);
    describe_differences(arena, callers, suspect, finding);
    describe_late_change(arena, suspect, finding);
    qualify_hints(arena, callers, suspect, finding);
}

void confirm_fatal_call(Arena *arena, Finding *finding) {
    Strings evidence = {0};
    FOR_EACH (line, finding->evidence) {
        bool foretells_it = strstr(line, "\"symbol lookup error\"");
        finding->severity = foretells_it ? SEVERITY_ERROR : finding->severity;
        VEC_PUSH(arena, evidence,
                 foretells_it ? "The program started, and then ended abruptly, as it does on that call."
                              : line);
    }
    finding->evidence = evidence;
}

static void add_gpu_libraries(Arena *arena, Strings paths, Strings *names) {
    FOR_EACH (path, paths)
        if (names->n < LIBRARIES_COUNTED_MAX && family_of(path))
            strings_add(arena, names, path_basename(path));
}

void list_checks(Judge *judge) {
    Arena *arena = judge->arena;
    size_t n_programs = 0;
    Strings libraries = {0};
    FOR_EACH (process, judge->run->trace.processes) {
        n_programs += !process.restarted;
        FOR_EACH (open, process.opens)
            if (is_loaded(&open))
                add_gpu_libraries(arena, open.mapped, &libraries);
        if (process.started)
            add_gpu_libraries(arena, process.mapped, &libraries);
    }
    if (n_programs == 0)
        return;
    VEC_PUSH(arena, judge->answer.checked,
             arena_printf(arena, "what the loader did for %zu %s, which loaded %s", n_programs,
                          n_programs == 1 ? "program" : "programs",
                          libraries.n > 0 ? strings_summarize(arena, libraries, 6) : "no GPU library"));
    if (libraries.n == 0 && judge->answer.findings.n == 0 && judge->symptoms.n == 0)
        unchecked_add(
            arena, &judge->answer.unchecked, "this host's GPU libraries",
            "the command used none, and may be built or set up for the CPU; `gpulibctl doctor` checks them");
}

static bool has_same_repair(const Finding *a, const Finding *b) {
    if (a->hints.n == 0 || b->hints.n == 0)
        return false;
    const Hint *first = a->hints.items;
    const Hint *second = b->hints.items;
    return streq(first->summary, second->summary) && actions_equal(first->actions, second->actions);
}

void merge_finding(Arena *arena, Findings *findings, Finding finding) {
    for (size_t i = 0; i < findings->n; i++) {
        Finding *known = &findings->items[i];
        bool same_subject = streq_ptr(known->subject, finding.subject);
        if (known->cause != finding.cause ||
            !(same_subject || (known->severity == finding.severity && has_same_repair(known, &finding))))
            continue;
        if (finding.severity < known->severity)
            *known = finding;
        else if (!same_subject && known->evidence.n < EVIDENCE_MAX)
            strings_add(arena, &known->evidence, arena_printf(arena, "Likewise: %s", finding.summary));
        return;
    }
    VEC_PUSH(arena, *findings, finding);
}
