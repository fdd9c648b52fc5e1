/* The trace says what happened, and the model says why. Where the two disagree, the trace is right. */
#include <time.h>

#include "answer/finding.h"
#include "ask/why.h"
#include "base/path.h"
#include "catalog/families.h"
#include "explain/explain.h"
#include "repair/advice.h"
#include "trace/parts.h"

enum {
    ASKING_SECONDS_MAX = 6, /* leaves room for one more question before the deadline */
    TRIES_ASKED_MAX = 6,
    LOADED_MAX = 2048,
};

static void say_unchecked(Judge *judge, const char *what, const char *reason) {
    unchecked_add(judge->arena, &judge->answer.unchecked, what, reason);
}

static void leave_directory(Judge *judge) {
    if (judge->last.host != judge->inquiry->host)
        host_closep(&judge->last.host);
    judge->last = *judge->inquiry;
}

static void enter_directory(Judge *judge, const char *directory) {
    HostOptions options = *host_options(judge->last.host);
    if (!directory || streq_ptr(directory, options.directory))
        return;
    leave_directory(judge);
    options.directory = directory;
    Host *host = NULL;
    if (host_new(judge->arena, &options, &host) == 0)
        judge->last = inquiry_begin(host, judge->inquiry->question);
}

Strings loaded_before(Arena *arena, const TracedProcess *process, const TracedOpen *end) {
    Strings paths = {0};
    const TracedOpen *opens = process->opens.items;
    for (size_t i = 0; i < process->opens.n && &opens[i] != end; i++)
        FOR_EACH (path, opens[i].mapped)
            if (opens[i].outcome == OPEN_LOADED && paths.n < LOADED_MAX)
                VEC_PUSH(arena, paths, path);
    return paths;
}

Inquiry *inquiry_for(Judge *judge, const Suspect *suspect) {
    enter_directory(judge, suspect->surroundings.directory);
    Question question = judge->inquiry->question;
    question.name = suspect->name;
    question.environment = suspect->surroundings.environment;
    if (suspect->open || suspect->java_path)
        question.program = suspect->process->program;
    if (suspect->open) {
        question.opener = streq_ptr(suspect->open->opener, suspect->name) ? NULL : suspect->open->opener;
        question.is_observed = true;
        question.loaded = loaded_before(judge->arena, suspect->process, suspect->open);
    }

    Inquiry next = inquiry_begin(judge->last.host, question);
    next.index = judge->last.index;
    judge->last = next;
    return &judge->last;
}

static Answer ask(Judge *judge, const Suspect *suspect) {
    Inquiry *inquiry = inquiry_for(judge, suspect);
    Answer answer = why(inquiry);
    /* The program has been removed since, so a plain one stands in. */
    if (inquiry->obstacle == OBSTACLE_BAD_PROGRAM) {
        inquiry_for(judge, suspect)->question.program = NULL;
        answer = why(inquiry);
    }
    if (!inquiry->obstacle)
        return answer;
    say_unchecked(judge, suspect->name, "it needs more libraries than gpulib follows");
    return (Answer){.verdict = VERDICT_UNKNOWN};
}

/* Returns whether a finding was more than a note. */
static bool take_answer(Judge *judge, const Suspect *suspect, const Answer *answer) {
    bool alarmed = false;
    FOR_EACH (finding, answer->findings) {
        if (!has_hurt(judge->run, suspect, answer, &finding))
            finding.severity = SEVERITY_NOTE;
        alarmed |= finding.severity != SEVERITY_NOTE;
        describe_suspect(judge->arena, judge->inquiry->question.environment, suspect, &finding);
        remember_victim(judge, suspect, &finding);
        merge_finding(judge->arena, &judge->answer.findings, finding);
    }
    FOR_EACH (entry, answer->unchecked)
        say_unchecked(judge, entry.what, entry.reason);
    judge->answer.gpu_vendor = judge->answer.gpu_vendor ? judge->answer.gpu_vendor : answer->gpu_vendor;
    return alarmed;
}

static bool has_cause(const Answer *answer, Cause cause) {
    return answer->findings.n > 0 && answer->findings.items[0].cause == cause;
}

/* The process got files that the model does not, as under ld.so --library-path, or it binds lazily. */
static void judge_by_paths(Judge *judge, const Suspect *suspect) {
    Strings mapped = suspect->open ? suspect->open->mapped : suspect->process->mapped;
    FOR_EACH (path, mapped) {
        if (!family_of(path))
            continue;
        Suspect part = {FATE_LOADED, path, .surroundings = suspect->surroundings};
        inquiry_for(judge, &part)->question.loaded = mapped;
        Answer answer = why(&judge->last);
        part.process = suspect->process;
        part.open = ARENA_NEW(judge->arena, TracedOpen, path, .pid = suspect->process->pid);
        if (answer.verdict == VERDICT_FAILS || judge->last.obstacle)
            say_unchecked(judge, path, "it loaded, but would not by what gpulib sees now");
        else
            take_answer(judge, &part, &answer);
    }
}

static bool agrees_with_trace(const Suspect *suspect, const Answer *answer) {
    Strings mapped = suspect->open ? suspect->open->mapped : suspect->process->mapped;
    if (suspect->open && streq_ptr(suspect->open->opener, suspect->name))
        return answer->verdict != VERDICT_FAILS;

    FOR_EACH (path, mapped) {
        bool modelled = !family_of(path) || streq_ptr(answer->path, path);
        FOR_EACH (dependency, answer->dependencies)
            modelled |= streq_ptr(dependency.path, path);
        if (!modelled)
            return false;
    }
    return answer->verdict != VERDICT_FAILS;
}

static bool died_of_symbol(const Judge *judge, const Suspect *suspect, const Answer *answer) {
    return may_have_died_of_symbol(judge->run, suspect->process) && answer->verdict == VERDICT_FAILS &&
           (has_cause(answer, CAUSE_UNDEFINED_SYMBOL) || has_cause(answer, CAUSE_SHADOWED));
}

/* One that the trace shows, with no message. */
static void note_silent_symptom(Judge *judge, SymptomKind kind, const char *library) {
    VEC_PUSH(judge->arena, judge->symptoms, (Symptom){kind, .quote = "", .library = library});
}

static void judge_loaded(Judge *judge, const Suspect *suspect) {
    Answer answer = ask(judge, suspect);
    for (size_t i = 0; may_have_died_of_symbol(judge->run, suspect->process) && i < answer.findings.n; i++)
        confirm_fatal_call(judge->arena, &answer.findings.items[i]);
    if (died_of_symbol(judge, suspect, &answer)) {
        take_answer(judge, suspect, &answer);
        note_silent_symptom(judge, SYMPTOM_UNDEFINED_SYMBOL, suspect->name);
    } else if (agrees_with_trace(suspect, &answer)) {
        take_answer(judge, suspect, &answer);
    } else {
        judge_by_paths(judge, suspect);
    }
}

static Symptoms symptoms_of(Arena *arena, const Suspect *suspect) {
    const char *message = suspect->open ? suspect->open->message : NULL;
    return message ? symptoms_in(arena, span_of_text(message)) : (Symptoms){0};
}

static void note_symptoms(Judge *judge, const Suspect *suspect) {
    Symptoms symptoms = symptoms_of(judge->arena, suspect);
    if (symptoms.n == 0)
        note_silent_symptom(judge, SYMPTOM_LOAD_FAILED, suspect->name);
    FOR_EACH (symptom, symptoms)
        VEC_PUSH(judge->arena, judge->symptoms, symptom);
}

static bool is_among(Host *host, Strings paths, const Node *file) {
    FOR_EACH (path, paths)
        if (same_file(host_resolve(host, path).node, file))
            return true;
    return false;
}

/* The loader maps nothing for a second name of a file, and a silent dlclose() looks like a failure. */
static bool has_loaded_after_all(Judge *judge, const Suspect *suspect, const Answer *answer) {
    Host *host = judge->last.host;
    const Node *file = answer->real_path ? host_resolve(host, answer->real_path).node : NULL;
    return suspect->open && !suspect->open->message && file &&
           (suspect->open->outcome == OPEN_DROPPED || is_among(host, suspect->process->mapped, file) ||
            is_among(host, judge->last.question.loaded, file));
}

static void admit_disagreement(Judge *judge, const Suspect *suspect) {
    const char *message = suspect->open ? suspect->open->message : NULL;
    Answer guessed = explain(inquiry_for(judge, suspect), symptoms_of(judge->arena, suspect));
    if (message)
        take_answer(judge, suspect, &guessed);
    note_symptoms(judge, suspect);
    say_unchecked(judge, arena_printf(judge->arena, "why %s did not load", suspect->name),
                  arena_printf(judge->arena, "gpulib finds nothing in its way now%s%s",
                               message ? ", but the loader said: " : "", message ? message : ""));
}

/* Of several names for one library, the best tells what is nearest to working. */
static unsigned promise_of(Arena *arena, const char *name, const Answer *answer) {
    const Finding *first = answer && answer->findings.n > 0 ? answer->findings.items : NULL;
    return 8 * (first && first->hints.n > 0 && first->hints.items[0].verified) +
           4 * (first && !cause_has(first->cause, TRAIT_NEEDS_INSTALL)) + 2 * !has_slash(name) +
           (library_suffix(arena, name) != NULL);
}

static Answer ask_best_try(Judge *judge, Suspect *suspect) {
    TracedOpens tries = {0};
    for (unsigned promise = 4; promise-- > 0;)
        FOR_EACH (open, suspect->tries)
            if (tries.n < TRIES_ASKED_MAX && promise_of(judge->arena, open->name, NULL) == promise &&
                !(tries.n > 0 && streq(VEC_LAST(tries)->name, open->name)))
                VEC_PUSH(judge->arena, tries, open);

    Answer best = {0};
    FOR_EACH (open, tries) {
        Suspect other = suspect_of_open(judge->arena, suspect->process, open, FATE_FAILED);
        other.tries = suspect->tries;
        Answer answer = ask(judge, &other);
        if (open == tries.items[0] ||
            promise_of(judge->arena, other.name, &answer) > promise_of(judge->arena, suspect->name, &best)) {
            *suspect = other;
            best = answer;
        }
    }
    return best;
}

/* Returns whether the library that the loader missed for it is still to blame. */
static bool judge_dependency(Judge *judge, Suspect suspect, const char *removed, const char *dependency) {
    if (!dependency || is_same_library(dependency, removed) ||
        (has_slash(dependency) && !host_entry(judge->last.host, dependency)))
        return false;
    suspect.name = dependency;
    Answer answer = ask(judge, &suspect);
    if (answer.verdict != VERDICT_FAILS)
        return false;
    for (size_t i = 0; i < answer.findings.n; i++) {
        Strings *chain = &answer.findings.items[i].needed_by;
        VEC_INSERT(judge->arena, *chain, chain->n - (chain->n > 0), removed);
    }
    if (take_answer(judge, &suspect, &answer))
        note_symptoms(judge, &suspect);
    return true;
}

/* Returns false if the file is still there, or never was. */
static bool judge_removed(Judge *judge, const Suspect *suspect) {
    Host *host = inquiry_for(judge, suspect)->host;
    Symptoms symptoms = symptoms_of(judge->arena, suspect);
    const Symptom *symptom = symptoms.n > 0 ? symptoms.items : NULL;
    const char *path = removed_file(host, suspect, symptom);
    if (!path || (symptom && judge_dependency(judge, *suspect, path, symptom->library)))
        return path;

    if (symptom && !has_slash(symptom->library ?: "/") && is_same_library(symptom->library, path))
        symptoms.items[0].library = path;
    if (symptom)
        symptoms.items[0].is_javas = is_jni(suspect->open);
    Answer answer = symptom ? explain(inquiry_for(judge, suspect), symptoms) : (Answer){0};
    take_answer(judge, suspect, &answer);
    if (answer.findings.n == 0 || answer.findings.items[0].from_text)
        say_unchecked(judge, arena_printf(judge->arena, "why %s did not load", path),
                      "it has been removed since");
    note_symptoms(judge, suspect);
    return true;
}

static void judge_failed(Judge *judge, Suspect suspect) {
    if (judge_removed(judge, &suspect))
        return;
    Answer answer = suspect.open ? ask_best_try(judge, &suspect) : ask(judge, &suspect);
    if (answer.verdict == VERDICT_FAILS || answer.verdict == VERDICT_UNKNOWN) {
        if (take_answer(judge, &suspect, &answer))
            note_symptoms(judge, &suspect);
    } else if (has_loaded_after_all(judge, &suspect, &answer)) {
        suspect.fate = FATE_LOADED;
        take_answer(judge, &suspect, &answer);
    } else {
        admit_disagreement(judge, &suspect);
    }
}

static void judge_java_miss(Judge *judge, const Suspect *suspect) {
    Symptom symptom = {SYMPTOM_NOT_ON_JAVA_PATH, .library = suspect->name, .searched = suspect->java_path,
                       .quote = arena_printf(judge->arena, "no %s in java.library.path", suspect->name)};
    Answer answer = explain(inquiry_for(judge, suspect), (Symptoms){&symptom, 1, 1});
    if (take_answer(judge, suspect, &answer))
        VEC_PUSH(judge->arena, judge->symptoms, symptom);
}

static void judge_suspect(Judge *judge, const Suspect *suspect) {
    if (suspect->fate == FATE_FAILED) {
        judge_failed(judge, *suspect);
    } else if (suspect->fate == FATE_NOT_ON_JAVA_PATH) {
        judge_java_miss(judge, suspect);
    } else if (suspect->fate == FATE_LOADED) {
        judge_loaded(judge, suspect);
    } else {
        Answer answer = ask(judge, suspect);
        take_answer(judge, suspect, &answer);
    }
}

static time_t seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* Where a wrapper has dropped one of the caller's directories, the good copy may lie there. */
static void index_callers_directories(Inquiry *inquiry) {
    const char *list = environment_get(inquiry->question.environment, "LD_LIBRARY_PATH");
    Strings directories = text_words(inquiry->arena, list ? list : "", ":;");
    FOR_EACH (directory, directories)
        if (path_is_absolute(directory))
            VEC_PUSH(inquiry->arena, inquiry->question.extra_directories, directory);
}

Answer diagnose_run(Inquiry *inquiry, const TracedRun *run) {
    time_t end = seconds_now() + ASKING_SECONDS_MAX;
    index_callers_directories(inquiry);
    Judge judge = {inquiry, inquiry->arena, run, .last = *inquiry};
    Suspects suspects = find_suspects(inquiry, run, &judge.answer);

    Strings left = {0};
    FOR_EACH (suspect, suspects) {
        if (seconds_now() < end)
            judge_suspect(&judge, &suspect);
        else
            strings_add(judge.arena, &left, suspect.name);
    }
    if (seconds_now() < end)
        judge_imports(&judge);
    findings_sort(judge.arena, &judge.answer.findings);
    if (seconds_now() < end)
        repair_whole_command(&judge);
    leave_directory(&judge);
    if (left.n > 0)
        say_unchecked(&judge, strings_summarize(judge.arena, left, 4), "the time for one question ran out");

    list_checks(&judge);
    add_symptoms(judge.arena, judge.symptoms, &judge.answer);
    return judge.answer;
}
