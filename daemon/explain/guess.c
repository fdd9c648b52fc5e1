#include "explain/guess.h"

#include "answer/finding.h"
#include "base/path.h"
#include "catalog/gpu-events.h"
#include "explain/origin.h"
#include "explain/questions.h"
#include "explain/symptom-meanings.h"
#include "health/event-findings.h"

static const char *const platform_names[] = {[PLATFORM_MACOS] = "macOS", [PLATFORM_WINDOWS] = "Windows"};

static void say_it_is_a_guess(Arena *arena, Finding *finding, const Symptom *symptom,
                              const Examination *examination) {
    const SymptomMeaning *meaning = symptom_meaning(symptom);
    const char *remark = examination->denial ? NULL : examination->remark;
    if (examination->confirms)
        finding_add_evidence(arena, finding, "%s", remark);
    else if (meaning->harmless)
        finding_add_evidence(arena, finding, "This is from the text alone.");
    else if (symptom->platform != PLATFORM_LINUX)
        finding_add_evidence(arena, finding,
                             "The message is from %s, so this is its likely cause from the text alone.",
                             platform_names[symptom->platform]);
    else
        finding_add_evidence(arena, finding,
                             "%s%sThis is the likely cause from the text alone: nothing that was checked "
                             "here would give that message.",
                             remark ?: "", remark ? " " : "");
}

static void add_details(Arena *arena, Finding *finding, const Symptom *symptom) {
    if (symptom->error)
        finding_add_evidence(arena, finding, "Error %d means: %s.", symptom->error->code,
                             symptom->error->meaning);
    if (symptom->symbol)
        finding_add_evidence(arena, finding, "The symbol is %s.", symptom->symbol);
    if (symptom->version)
        finding_add_evidence(arena, finding, "The version that is needed is %s.", symptom->version);
    if (symptom->event.kind != KERNEL_NONE)
        finding_add_evidence(arena, finding, "The kernel said: %s", symptom->quote);
    if (symptom->needed_by)
        VEC_PUSH(arena, finding->needed_by, symptom->needed_by);
    if (symptom->program && symptom->library)
        VEC_PUSH(arena, finding->needed_by, symptom->program);
}

/* NULL where the symptom's own advice serves. */
static const char *advice_of_runtime(const Explainer *explainer, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    const ContainerKind *kind =
        inquiry_machine(explainer->inquiry)->container ?: container_of_text(explainer);
    if (symptom->kind == SYMPTOM_NOT_PASSED_IN)
        return container_words(arena, kind ?: &container_kinds[CONTAINER_UNKNOWN], GIVE_NVIDIA_GPU,
                               (ContainerBlanks){0});
    if (kind && symptom->kind == SYMPTOM_NO_SHARED_MEMORY)
        return container_words(arena, kind, GIVE_SHARED_MEMORY, (ContainerBlanks){0});
    return NULL;
}

static void add_advice_for(const Explainer *explainer, Finding *finding, const Symptom *symptom) {
    Arena *arena = explainer->arena;
    const char *advice = symptom_meaning(symptom)->advice;
    const ErrorCode *error = symptom->error;
    /* A mismatch has several causes, and the probe's advice is for one that it has just seen. */
    bool knows_better = error && error->advice && symptom->kind != SYMPTOM_DRIVER_MISMATCH &&
                        symptom->kind != SYMPTOM_NO_CODE_FOR_GPU && symptom->kind != SYMPTOM_DRIVER_TOO_OLD &&
                        symptom->kind != SYMPTOM_BAD_DEVICE_NUMBER && symptom->platform == PLATFORM_LINUX;
    const char *in_runtimes_words = advice_of_runtime(explainer, symptom);
    if (in_runtimes_words)
        finding_add_hint(arena, finding, false, "%s", in_runtimes_words);
    else if (knows_better)
        error_add_advice(arena, error, finding);
    else if (advice)
        finding_add_hint(arena, finding, false, "%s", advice);
    bool may_see_other_files = symptom->platform == PLATFORM_LINUX &&
                               symptom_is_about_library(symptom->kind) &&
                               !symptom_meaning(symptom)->harmless && symptom->kind != SYMPTOM_NOT_LINKABLE &&
                               symptom->kind != SYMPTOM_NOT_A_LINK;
    if (may_see_other_files || finding->hints.n == 0)
        ask_for_origin(explainer, finding);
}

Finding guess_cause(Explainer *explainer, const Symptom *symptom, const Examination *examination) {
    Arena *arena = explainer->arena;
    const SymptomMeaning *meaning = symptom_meaning(symptom);
    const char *blamed = symptom->library ?: symptom->program;
    const char *name = blamed ? path_basename(blamed) : symptom->api ?: "";
    Finding finding = {meaning->likely,
                       meaning->harmless ? SEVERITY_NOTE : SEVERITY_WARNING,
                       name,
                       blamed ?: symptom_kind_name(symptom->kind),
                       meaning->summary,
                       .from_text = true};
    if (symptom_is_about_library(symptom->kind))
        finding.summary = arena_printf(arena, "%s %s", blamed ? name : "A library", meaning->summary);
    /* A note is shown by its summary alone. */
    if (symptom_is_programs_own(symptom->kind))
        finding.summary = arena_printf(arena, "%s %s", meaning->summary, meaning->advice);
    finding.summary = examination->denial ?: finding.summary;
    if (examination->denial && !symptom_is_about_library(symptom->kind))
        finding.cause = CAUSE_ENVIRONMENT_DIFFERS;
    add_details(arena, &finding, symptom);
    say_it_is_a_guess(arena, &finding, symptom, examination);
    finding.hints = examination->hints;
    if (examination->denial)
        ask_for_origin(explainer, &finding);
    else if (finding.hints.n == 0)
        add_advice_for(explainer, &finding, symptom);
    return finding;
}

bool is_logged_gpu_event(const Symptom *symptom) {
    return (symptom->kind == SYMPTOM_GPU_FAULT || symptom->kind == SYMPTOM_GPU_LOST) &&
           !symptom->superseded && symptom->event.kind != KERNEL_NONE &&
           gpu_event_meaning(&symptom->event).text;
}

static KernelEvent event_with_reason(const Explainer *explainer, const Symptom *symptom) {
    KernelEvent event = symptom->event;
    for (size_t i = explainer->symptoms.n; event.kind == KERNEL_INIT_FAILED && i-- > 0;)
        gpu_event_take_reason(&event, &explainer->symptoms.items[i].event);
    return event;
}

/* The text has no times, may be old or from elsewhere, and leaves nothing here to acknowledge. */
static void make_it_about_the_text(Explainer *explainer, Finding *finding) {
    finding->from_text = true;
    finding->hints.n = 1;
    finding->severity = MAX(finding->severity, SEVERITY_WARNING);
    finding->evidence = (Strings){0};
    FOR_EACH (symptom, explainer->symptoms) {
        KernelEvent logged = event_with_reason(explainer, &symptom);
        const KernelEvent *event = &logged;
        if (is_logged_gpu_event(&symptom) &&
            (!*event->device.text || streq(event->device.text, finding->subject)))
            finding_add_evidence(explainer->arena, finding, "The text shows that %s%s%s%s.",
                                 gpu_event_meaning(event).text, event->kind == KERNEL_XID ? " (Xid " : "",
                                 event->kind == KERNEL_XID ? event->code : "",
                                 event->kind == KERNEL_XID ? ")" : "");
    }
    finding_add_evidence(explainer->arena, finding, "This is from the text alone.");
}

/* The host's own finding, if it has the cause of a start that the text shows to have failed. */
static const Finding *cause_on_host(Explainer *explainer, const KernelEvent *event) {
    Findings findings = event->kind == KERNEL_INIT_FAILED ? ask_doctor(explainer)->findings : (Findings){0};
    return finding_that_explains(findings, event);
}

Findings guess_gpu_events(Explainer *explainer) {
    GpuEvents faults = {0};
    Findings causes = {0};
    FOR_EACH (symptom, explainer->symptoms) {
        if (!is_logged_gpu_event(&symptom))
            continue;
        explainer->answer.gpu_vendor = symptom.event.vendor;
        KernelEvent event = event_with_reason(explainer, &symptom);
        const Finding *cause = cause_on_host(explainer, &event);
        if (cause && cause->severity != SEVERITY_NOTE && !event.reason)
            VEC_PUSH(explainer->arena, causes, *cause);
        else
            VEC_PUSH(explainer->arena, faults, (GpuEvent){event, .count = 1});
    }
    Findings findings = describe_gpu_events(explainer->arena, NULL, faults, NULL);
    for (size_t i = 0; i < findings.n; i++)
        make_it_about_the_text(explainer, &findings.items[i]);
    FOR_EACH (cause, causes)
        VEC_PUSH(explainer->arena, findings, cause);
    return findings;
}
