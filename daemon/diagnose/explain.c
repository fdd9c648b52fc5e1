/* One fault shows in many messages, so the findings of all symptoms are folded together. The telling symptoms
 * go first, and a vague one is guessed at only if nothing else has explained it. */
#include "diagnose/explain.h"

#include "answer/finding.h"
#include "catalog/families.h"
#include "diagnose/explain-parts.h"
#include "diagnose/python-view.h"
#include "diagnose/target-findings.h"

enum {
    FINDINGS_MAX = 12,
};

void add_symptoms(Arena *arena, Symptoms symptoms, Answer *answer) {
    answer->has_read_text = true;
    FOR_EACH (symptom, symptoms)
        VEC_PUSH(
            arena, answer->symptoms,
            (Sighting){symptom.kind, symptom.library, symptom.symbol, symptom.quote, symptom.superseded});
}

/* Libraries that are installed, and therefore missed, together. */
static bool have_one_source(const char *a, const char *b) {
    const Family *first = a ? family_of(a) : NULL;
    const Family *second = b ? family_of(b) : NULL;
    return first && second && streq(first->vendor, second->vendor) &&
           (first->role == ROLE_NVIDIA_DRIVER) == (second->role == ROLE_NVIDIA_DRIVER);
}

static bool is_absence(Cause cause) {
    return cause == CAUSE_NOT_INSTALLED || cause == CAUSE_WRONG_VERSION || cause == CAUSE_NO_GPU ||
           cause == CAUSE_CONTAINER_WITHOUT_DRIVER;
}

static bool is_same_fault(const Finding *known, const Finding *finding) {
    if (known->cause != finding->cause)
        return false;
    bool logged = finding->cause == CAUSE_GPU_FAULT && strchr(finding->subject, ':');
    if (finding->from_text)
        return !logged && (known->from_text || have_one_source(known->library, finding->library));
    return streq(known->subject, finding->subject) ||
           (have_one_source(known->library, finding->library) &&
            (is_absence(finding->cause) || has_role(finding->library, ROLE_NVIDIA_DRIVER)));
}

static bool has_command(Arena *arena, const Hint *hint, const Action *wanted) {
    FOR_EACH (action, hint->actions)
        if (streq(action_command(arena, &action), action_command(arena, wanted)))
            return true;
    return false;
}

/* So that the hint still repairs the whole question. */
static void merge_hints(Arena *arena, Finding *known, const Finding *finding) {
    for (size_t i = 0; i < MIN(known->hints.n, finding->hints.n); i++) {
        Hint *hint = &known->hints.items[i];
        const Hint *other = &finding->hints.items[i];
        FOR_EACH (action, other->actions) {
            if (hint->needs_root == other->needs_root && hint->verified == other->verified &&
                action.kind == ACTION_INSTALL_PACKAGE && !has_command(arena, hint, &action))
                VEC_PUSH(arena, hint->actions, action);
        }
    }
}

static void add_finding(Explainer *explainer, Finding finding) {
    Findings *findings = &explainer->answer.findings;
    for (size_t i = 0; i < findings->n; i++) {
        Finding *known = &findings->items[i];
        if (!is_same_fault(known, &finding))
            continue;
        if (known->from_text && !finding.from_text)
            *known = finding;
        if (!streq(known->summary, finding.summary) && !streq_ptr(known->library, finding.library))
            finding_add_evidence(explainer->arena, known, "Likewise: %s", finding.summary);
        merge_hints(explainer->arena, known, &finding);
        return;
    }
    if (findings->n < FINDINGS_MAX)
        VEC_PUSH(explainer->arena, *findings, finding);
    else
        unchecked_add(explainer->arena, &explainer->answer.unchecked, "further faults",
                      "there are too many to show; mend those above and ask again");
}

static bool has_alarm(const Answer *answer) {
    FOR_EACH (finding, answer->findings)
        if (finding.severity != SEVERITY_NOTE)
            return true;
    return false;
}

static void explain_symptom(Explainer *explainer, const Symptom *symptom) {
    Examination examination =
        symptom->platform == PLATFORM_LINUX ? examine_host(explainer, symptom) : (Examination){0};
    FOR_EACH (finding, examination.findings)
        add_finding(explainer, finding);
    if (examination.findings.n == 0 && !(symptom_meaning(symptom)->vague && has_alarm(&explainer->answer)))
        add_finding(explainer, guess_cause(explainer, symptom, &examination));
}

static void explain_each(Explainer *explainer, bool vague) {
    FOR_EACH (symptom, explainer->symptoms)
        if (!symptom.superseded && !is_logged_gpu_fault(&symptom) &&
            symptom_meaning(&symptom)->vague == vague)
            explain_symptom(explainer, &symptom);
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
    Explainer explainer = {inquiry, inquiry->arena, inquiry->question, symptoms};
    add_symptoms(inquiry->arena, symptoms, &explainer.answer);
    explain_each(&explainer, false);
    Findings logged = guess_gpu_faults(&explainer);
    FOR_EACH (finding, logged)
        add_finding(&explainer, finding);
    explain_each(&explainer, true);
    put_guesses_last(inquiry->arena, &explainer.answer.findings);
    describe_target(inquiry, &explainer.answer);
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
