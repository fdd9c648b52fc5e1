/* Messages from those who do not search as a plain program in this shell does: a program that was started
 * without the shell's variables, and the linker. */
#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "explain/questions.h"
#include "repair/plan.h"

static const Answer *ask_without_variable(Explainer *explainer, const Answer *source, const char *directory) {
    Question question = asked_for(explainer, source)->question;
    question.environment = environment_with(explainer->arena, question.environment, "LD_LIBRARY_PATH", NULL);
    question.python_pid = 0;
    question.likely_directories = (Strings){0};
    VEC_PUSH(explainer->arena, question.likely_directories, directory);
    return ask_why(explainer, question);
}

/* A message that gives no reason may be due to any fault that has been found. */
static bool is_environment_in_doubt(const Explainer *explainer, const Symptom *symptom) {
    FOR_EACH (finding, explainer->answer.findings)
        if (symptom->kind == SYMPTOM_LOAD_FAILED && finding.cause != CAUSE_ENVIRONMENT_DIFFERS)
            return false;
    return !explainer->question.target && !explainer->question.is_observed;
}

void consider_other_environment(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    const char *name = symptom->library;
    if (!examination->by_variable || !name || examination->findings.n > 0 ||
        !is_environment_in_doubt(explainer, symptom))
        return;
    const char *directory = path_dirname(arena, examination->by_variable);
    const Answer *without = ask_without_variable(explainer, examination->source, directory);
    if (!without || without->verdict != VERDICT_FAILS || without->findings.n == 0)
        return;

    examination->source = without;
    Finding *finding = findings_add(
        arena, &examination->findings,
        (Finding){CAUSE_ENVIRONMENT_DIFFERS, SEVERITY_WARNING, name, "LD_LIBRARY_PATH", .from_text = true},
        "%s is found in %s only through LD_LIBRARY_PATH, which the program probably did not have.", name,
        directory);
    finding_add_evidence(arena, finding,
                         "This is the likely cause from the text alone: sudo, services and programs started "
                         "from the desktop do not get this shell's variables.");
    FOR_EACH (hint, without->findings.items[0].hints)
        if (hint.verified && !hint_changes_variables(&hint) && !hint_has_action(&hint, ACTION_LOAD_MODULE))
            VEC_PUSH(arena, finding->hints, hint);
    finding_add_hint(
        arena, finding, false,
        "Start the program from this shell, or put %s on LD_LIBRARY_PATH in its own settings. While "
        "it runs, `gpulibctl why %s --pid PID` gives the commands for that.",
        directory, shell_quote(arena, name));
}

/* LIBRARY_PATH is to the compiler what LD_LIBRARY_PATH is to the loader. */
static Hint for_linker(Arena *arena, Hint hint) {
    Actions actions = {0};
    FOR_EACH (action, hint.actions) {
        VEC_PUSH(arena, actions, action);
        if (action.kind == ACTION_PREPEND_VARIABLE && streq(action.name, "LD_LIBRARY_PATH"))
            VEC_PUSH(arena, actions,
                     (Action){ACTION_PREPEND_VARIABLE, "LIBRARY_PATH", .value = action.value});
    }
    hint.actions = actions;
    return hint;
}

/* The directory that holds the library, if the linker does not search it by itself. */
static const char *unsearched_directory(Explainer *explainer, const Answer *answer) {
    const char *directory = answer->path ? path_dirname(explainer->arena, answer->path) : NULL;
    if (!directory && answer->findings.n > 0 && answer->findings.items[0].cause == CAUSE_NOT_ON_SEARCH_PATH)
        directory = answer->findings.items[0].subject;
    if (!directory || strchr(directory, ':') || !shell_can_quote(directory) ||
        matches_any(directory, STRINGS("/usr/local/lib", "/usr/local/lib64")) ||
        strings_contain(inquiry_glibc(explainer->inquiry)->default_directories, directory))
        return NULL;
    Resolution file =
        host_resolve(explainer->inquiry->host, path_join(explainer->arena, directory, answer->query));
    return file.node && !file.exposed ? directory : NULL;
}

void consider_linker(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    for (size_t i = 0; i < examination->findings.n; i++) {
        Hints hints = {0};
        FOR_EACH (hint, examination->findings.items[i].hints)
            VEC_PUSH(arena, hints, for_linker(arena, hint));
        examination->findings.items[i].hints = hints;
    }

    const char *directory = examination->source && examination->findings.n == 0
                                ? unsearched_directory(explainer, examination->source)
                                : NULL;
    if (!directory)
        return;
    Finding *finding =
        findings_add(arena, &examination->findings,
                     (Finding){CAUSE_NOT_ON_SEARCH_PATH, SEVERITY_ERROR, symptom->library, directory},
                     "%s is in %s, where the linker does not look.", symptom->library, directory);
    finding_add_evidence(arena, finding, "For -l it searches neither LD_LIBRARY_PATH nor ld.so.conf.");
    Hint *hint = finding_add_hint(arena, finding, false,
                                  "Link with -L%s, or give the compiler that directory in this shell.",
                                  shell_quote(arena, directory));
    VEC_PUSH(arena, hint->actions, (Action){ACTION_PREPEND_VARIABLE, "LIBRARY_PATH", .value = directory});
    examination->source = NULL;
}
