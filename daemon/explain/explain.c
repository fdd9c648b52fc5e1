/* One fault shows in many messages, so the findings of all symptoms are folded together. The telling symptoms
 * go first, and a vague one is guessed at only if nothing else has explained it. */
#include "explain/explain.h"

#include "answer/finding.h"
#include "ask/target.h"
#include "catalog/families.h"
#include "explain/questions.h"
#include "inquiry/python-view.h"
#include "repair/advice.h"

enum {
    FINDINGS_MAX = 12,
    FLOOD_MIN = 6,
};

void add_symptoms(Arena *arena, Symptoms symptoms, Answer *answer) {
    answer->has_read_text = true;
    FOR_EACH (symptom, symptoms)
        VEC_PUSH(
            arena, answer->symptoms,
            (Sighting){symptom.kind, symptom.library, symptom.symbol, symptom.quote, symptom.superseded});
}

/* Libraries that are installed, and therefore missed, together. */

static bool is_same_fault(const Finding *known, const Finding *finding) {
    if (known->cause != finding->cause)
        return false;
    bool logged = finding->cause == CAUSE_GPU_FAULT && strchr(finding->subject, ':');
    if (finding->from_text)
        return !logged && (known->severity == SEVERITY_NOTE) == (finding->severity == SEVERITY_NOTE) &&
               (known->from_text || come_together(known->library, finding->library));
    return streq(known->subject, finding->subject) || (come_together(known->library, finding->library) &&
                                                       (cause_has(finding->cause, TRAIT_NEEDS_INSTALL) ||
                                                        has_role(finding->library, ROLE_NVIDIA_DRIVER)));
}

/* Returns the position of the finding that now stands for it, which is past the end if there was no room. */
static size_t fold_finding(Explainer *explainer, Finding finding) {
    Findings *findings = &explainer->answer.findings;
    for (size_t i = 0; i < findings->n; i++) {
        Finding *known = &findings->items[i];
        if (!is_same_fault(known, &finding))
            continue;
        if (known->from_text && !finding.from_text)
            *known = finding;
        if (!streq(known->summary, finding.summary) && !streq_ptr(known->library, finding.library))
            finding_add_evidence(explainer->arena, known, "Likewise: %s", finding.summary);
        return i;
    }
    if (findings->n == FINDINGS_MAX) {
        unchecked_add(explainer->arena, &explainer->answer.unchecked, "further faults",
                      "there are too many to show; mend those above and ask again");
        return FINDINGS_MAX;
    }
    VEC_PUSH(explainer->arena, *findings, finding);
    return findings->n - 1;
}

static void add_finding(Explainer *explainer, Finding finding, const Answer *source) {
    Mendable mendable = {finding, asked_for(explainer, source), fold_finding(explainer, finding)};
    VEC_PUSH(explainer->arena, explainer->mendables, mendable);
}

static bool has_alarm(const Answer *answer) {
    FOR_EACH (finding, answer->findings)
        if (finding.severity != SEVERITY_NOTE)
            return true;
    return false;
}

static void explain_symptom(Explainer *explainer, const Symptom *symptom) {
    const SymptomMeaning *meaning = symptom_meaning(symptom);
    bool is_checkable = symptom->platform == PLATFORM_LINUX && !meaning->harmless && !meaning->unchecked;
    Examination examination = is_checkable ? examine_host(explainer, symptom) : (Examination){0};
    FOR_EACH (finding, examination.findings)
        add_finding(explainer, finding, examination.source);
    if (examination.findings.n == 0 && !(meaning->vague && has_alarm(&explainer->answer)))
        add_finding(explainer, guess_cause(explainer, symptom, &examination), NULL);
}

static void explain_each(Explainer *explainer, Symptoms symptoms, bool vague) {
    FOR_EACH (symptom, symptoms)
        if (!symptom.superseded && !is_logged_gpu_fault(&symptom) &&
            symptom_meaning(&symptom)->vague == vague)
            explain_symptom(explainer, &symptom);
}

static bool is_gpu_library(const char *name) {
    return family_of(name);
}

SymptomReader *explain_reader_new(void) {
    SymptomReader *reader = symptom_reader_new();
    symptom_reader_prefer(reader, is_gpu_library);
    return reader;
}

/* A journal or a scan for plugins misses many libraries, which must not bury the GPU's trouble. Takes them
 * out of the symptoms and returns them, if that is so. */
static Symptoms take_flood(Arena *arena, Symptoms *symptoms) {
    Symptoms related = {0};
    Symptoms flood = {0};
    FOR_EACH (symptom, *symptoms) {
        Symptoms *part = symptom_is_unrelated(&symptom, is_gpu_library) ? &flood : &related;
        VEC_PUSH(arena, *part, symptom);
    }
    size_t n_telling = 0;
    FOR_EACH (symptom, flood)
        n_telling += !symptom.superseded;
    bool any_related = false;
    FOR_EACH (symptom, related)
        any_related |= !symptom.superseded;
    if (n_telling < FLOOD_MIN || !any_related)
        return (Symptoms){0};
    *symptoms = related;
    return flood;
}

static void leave_unchecked(Explainer *explainer, Symptoms flood) {
    Strings names = {0};
    add_symptoms(explainer->arena, flood, &explainer->answer);
    FOR_EACH (symptom, flood)
        strings_add(explainer->arena, &names, symptom.library);
    if (names.n > 0)
        unchecked_add(explainer->arena, &explainer->answer.unchecked,
                      strings_summarize(explainer->arena, names, 3),
                      "they are not known as GPU libraries; `gpulibctl why NAME` checks one");
}

/* What the host shows is surer than a guess of the same severity. */
static void put_guesses_last(Arena *arena, Findings *findings) {
    Findings sorted = {0};
    size_t n_sure = 0;
    FOR_EACH (finding, *findings)
        VEC_INSERT(arena, sorted, finding.from_text ? sorted.n : n_sure++, finding);
    *findings = sorted;
    findings_sort(arena, findings);
}

Answer explain(Inquiry *inquiry, Symptoms symptoms) {
    Symptoms flood = take_flood(inquiry->arena, &symptoms);
    Explainer explainer = {inquiry, inquiry->arena, inquiry->question, symptoms};
    add_symptoms(inquiry->arena, symptoms, &explainer.answer);
    leave_unchecked(&explainer, flood);
    explain_each(&explainer, symptoms, false);
    Findings logged = guess_gpu_faults(&explainer);
    FOR_EACH (finding, logged)
        add_finding(&explainer, finding, NULL);
    explain_each(&explainer, symptoms, true);
    join_hints(&explainer);
    put_guesses_last(inquiry->arena, &explainer.answer.findings);
    describe_target(inquiry, &explainer.answer);
    if (explainer.python_bears || inquiry->python_is_named)
        describe_python(inquiry, &explainer.answer);
    return explainer.answer;
}

static bool is_confirmed(const Answer *answer, const Finding *guess) {
    FOR_EACH (finding, answer->findings) {
        bool is_logged = finding.cause == CAUSE_GPU_FAULT || finding.cause == CAUSE_GPU_LOST;
        if (!finding.from_text && is_logged && finding.cause == guess->cause &&
            (streq(finding.subject, guess->subject) || !strchr(guess->subject, ':')))
            return true;
    }
    return false;
}

void drop_confirmed_guesses(Answer *answer) {
    Findings *findings = &answer->findings;
    for (size_t i = findings->n; i-- > 0;) {
        if (findings->items[i].from_text && is_confirmed(answer, &findings->items[i])) {
            findings->n--;
            memmove(&findings->items[i], &findings->items[i + 1], (findings->n - i) * sizeof(Finding));
        }
    }
}
