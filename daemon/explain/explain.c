/* One fault shows in many messages, so the findings of all symptoms are folded together. The telling symptoms
 * go first. Until the host has shown a fault, all that the text mentions is examined too, and a vague symptom
 * is guessed at only if nothing else has explained it. */
#include "explain/explain.h"

#include "answer/finding.h"
#include "ask/target.h"
#include "catalog/families.h"
#include "explain/examine.h"
#include "explain/guess.h"
#include "explain/needs.h"
#include "explain/rocm.h"
#include "explain/symptom-meanings.h"
#include "inquiry/report.h"
#include "python/findings.h"
#include "repair/join.h"

enum {
    FINDINGS_MAX = 12,
    FLOOD_MIN = 6,
};

void add_symptoms(Arena *arena, Symptoms symptoms, Answer *answer) {
    answer->has_read_text = true;
    FOR_EACH (symptom, symptoms)
        if (!symptom_is_programs_own(symptom.kind))
            VEC_PUSH(
                arena, answer->symptoms,
                (Sighting){symptom.kind, symptom.library, symptom.symbol, symptom.quote, symptom.superseded});
    if (symptoms.n == 0 && symptoms.mentions.complaint)
        VEC_PUSH(arena, answer->symptoms, (Sighting){SYMPTOM_COMPLAINT, .text = symptoms.mentions.complaint});
}

static void add_finding(Explainer *explainer, Finding finding) {
    Answer *answer = &explainer->answer;
    if (report_find(answer, &finding) < FINDINGS_MAX)
        report_add(answer, finding);
    else
        report_unchecked(answer, "further faults",
                         "there are too many to show; mend those above and ask again");
}

static void explain_symptom(Explainer *explainer, const Symptom *read) {
    Symptom meant = with_vendor_of_host(explainer, *read);
    const Symptom *symptom = &meant;
    const SymptomMeaning *meaning = symptom_meaning(symptom);
    bool is_checkable = symptom->platform == PLATFORM_LINUX && !meaning->harmless;
    Examination examination = is_checkable ? examine_host(explainer, symptom) : (Examination){0};
    FOR_EACH (finding, examination.findings)
        add_finding(explainer, finding);
    if (examination.is_covered)
        return;
    if (examination.findings.n == 0 && meaning->vague)
        VEC_PUSH(explainer->arena, explainer->last_guesses, guess_cause(explainer, symptom, &examination));
    else if (examination.findings.n == 0)
        add_finding(explainer, guess_cause(explainer, symptom, &examination));
}

static void explain_each(Explainer *explainer, Symptoms symptoms, bool vague) {
    FOR_EACH (symptom, symptoms)
        if (!symptom.superseded && !is_logged_gpu_event(&symptom) &&
            symptom_meaning(&symptom)->vague == vague)
            explain_symptom(explainer, &symptom);
}

static bool is_gpu_library(const char *name) {
    return family_of(name);
}

SymptomReader *explain_reader_new(void) {
    SymptomReader *reader = symptom_reader_new();
    symptom_reader_prefer(reader, is_gpu_library);
    symptom_reader_seek_mentions(reader);
    return reader;
}

/* A journal or a scan for plugins misses many libraries, which must not bury the GPU's trouble. Takes them
 * out of the symptoms and returns them, if that is so. */
static Symptoms take_flood(Arena *arena, Symptoms *symptoms) {
    Symptoms related = {.mentions = symptoms->mentions, .are_from_run = symptoms->are_from_run};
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
        report_unchecked(&explainer->answer, strings_summarize(explainer->arena, names, 3),
                         "they are not known as GPU libraries; `gpulibctl why NAME` checks one");
}

static bool is_all_about_gpus(Symptoms symptoms) {
    FOR_EACH (symptom, symptoms)
        if (symptom_is_unrelated(&symptom, is_gpu_library))
            return false;
    return true;
}

Answer explain(const Inquiry *inquiry, Symptoms symptoms) {
    Symptoms flood = take_flood(inquiry->arena, &symptoms);
    Explainer explainer = {inquiry, inquiry->arena, symptoms, .answer = report_begin(inquiry)};
    add_symptoms(inquiry->arena, symptoms, &explainer.answer);
    leave_unchecked(&explainer, flood);
    adopt_mentioned_python(&explainer);
    /* The host's own libraries explain nothing that a Flatpak has printed. */
    if (is_all_about_gpus(symptoms) && examine_named_flatpak(&explainer))
        symptoms.n = 0;
    explain_each(&explainer, symptoms, false);
    examine_software(&explainer);
    Findings logged = guess_gpu_events(&explainer);
    FOR_EACH (finding, logged)
        add_finding(&explainer, finding);
    explain_each(&explainer, symptoms, true);
    examine_chains(&explainer);
    if (explainer.last_guesses.n > 0 && !findings_have_alarm(explainer.answer.findings))
        add_finding(&explainer, explainer.last_guesses.items[0]);
    report_rank(&explainer.answer);
    join_hints(inquiry, &explainer.answer);
    describe_target(inquiry, &explainer.answer);
    explainer.answer.python = explainer.answer.python ?: inquiry_consulted_python(explainer.inquiry);
    if (explainer.python_bears || inquiry->question.python_is_named)
        describe_python(&explainer.answer);
    return explainer.answer;
}
