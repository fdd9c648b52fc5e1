#include "explain/runtimes.h"

#include "answer/finding.h"
#include "ask/runtimes.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "inquiry/report.h"
#include "repair/operator.h"

enum {
    NVML_ERROR_UNKNOWN = 999,
};

#define REQUIREMENT "cuda>="

static bool misses_library(const Symptom *symptom) {
    return symptom->kind == SYMPTOM_NOT_FOUND || symptom->kind == SYMPTOM_LOAD_FAILED;
}

/* What a program says in a container that has no GPU, or may not use it. */
static bool misses_gpu(const Symptom *symptom) {
    if (misses_library(symptom))
        return symptom->library && has_role(path_basename(symptom->library), ROLE_NVIDIA_DRIVER);
    return symptom->api && has_role(symptom->api, ROLE_NVIDIA_DRIVER) &&
           (symptom->kind == SYMPTOM_DRIVER_UNREACHABLE || symptom->kind == SYMPTOM_DRIVER_INSUFFICIENT ||
            symptom->kind == SYMPTOM_NO_SMI || symptom->kind == SYMPTOM_NO_DEVICE ||
            symptom->kind == SYMPTOM_INIT_FAILED || symptom->kind == SYMPTOM_DEVICE_DENIED);
}

static bool is_shut_out(const Symptom *symptom) {
    return symptom->kind == SYMPTOM_DEVICE_DENIED && symptom->error &&
           symptom->error->code == NVML_ERROR_UNKNOWN;
}

/* 0 if the text speaks of no container. */
static unsigned mentioned_families(const Explainer *explainer) {
    unsigned families = 0;
    bool any = false;
    FOR_EACH (mention, explainer->symptoms.mentions.all) {
        families |= mention.engines;
        any |= mention.kind == MENTION_CONTAINER;
    }
    return families ?: any ? FAMILY_ANY : 0;
}

/* The later that an attempt has stopped, the more its message tells. */
static const Request *request_of_text(const Explainer *explainer) {
    const Request *best = NULL;
    FOR_EACH (symptom, explainer->symptoms)
        if (symptom.request && (!best || symptom.request->stop > best->stop))
            best = symptom.request;
    return best;
}

/* No families if the symptom has nothing to do with containers. */
static Request request_for(const Explainer *explainer, const Symptom *symptom) {
    const Request *told = symptom->request || misses_gpu(symptom) ? request_of_text(explainer) : NULL;
    unsigned mentioned = mentioned_families(explainer);
    if (told && symptom->request && symptom->request->stop < STOP_PROGRAM)
        told = symptom->request;
    if (told) {
        Request request = *told;
        request.families = request.families & mentioned ?: request.families;
        if (request.stop == STOP_TOOLKIT && misses_library(symptom))
            request.stop = STOP_DRIVER;
        return request;
    }
    if (is_shut_out(symptom) && !explainer->symptoms.are_from_run)
        return (Request){mentioned ?: FAMILY_ANY, PASSAGE_ANY, STOP_DEVICE, .is_presumed = true};
    /* Nothing but a container has a driver on the GPU Operator's nodes. */
    if (!mentioned && misses_gpu(symptom) && !explainer->symptoms.are_from_run &&
        is_operators_node(explainer->inquiry->host))
        mentioned = FAMILY_KUBERNETES;
    return (Request){misses_gpu(symptom) ? mentioned : 0, .is_presumed = true};
}

/* An engine's own words may come from one that runs inside a container, as Docker does under LXC. */
static bool is_on_host(const Explainer *explainer, const Request *request) {
    const Machine *machine = inquiry_machine(explainer->inquiry);
    return request->families && !machine->image && !explainer->inquiry->question.target &&
           (!machine->container || (request->stop != STOP_UNKNOWN && !request->is_presumed));
}

/* The node's own lack of the driver's libraries is as it should be. */
static void drop_absences(Explainer *explainer, Examination *examination) {
    Findings kept = {0};
    FOR_EACH (finding, examination->findings) {
        Cause cause = finding_on_the_surface(&finding)->cause;
        if (!cause_has(cause, TRAIT_NEEDS_INSTALL) && !cause_has(cause, TRAIT_SEARCH_MISS))
            VEC_PUSH(explainer->arena, kept, finding);
    }
    *examination = (Examination){kept, "This node's driver is in " DRIVER_CONTAINER
                                       ", from where the runtime mounts it into containers."};
}

static void consider_requirement(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    const char *driver = inquiry_machine(explainer->inquiry)->module_version;
    const char *release = driver ? cuda_release_of_driver(driver) : NULL;
    const char *number = strstr(symptom->quote, REQUIREMENT) + strlen(REQUIREMENT);
    const char *wanted = arena_strndup(arena, number, strspn(number, DIGITS "."));
    if (!release || version_compare(release, wanted) >= 0)
        return;
    *examination = (Examination){0};
    Finding *finding =
        findings_add(arena, &examination->findings,
                     (Finding){CAUSE_DRIVER_TOO_OLD, SEVERITY_ERROR, NVIDIA_LIBRARY, "the driver"},
                     "The image asks for a driver of CUDA %s, and this host's, %s, is of CUDA %s.", wanted,
                     driver, release);
    finding_add_evidence(arena, finding,
                         "NVIDIA's runtime holds the host to the image's NVIDIA_REQUIRE_CUDA.");
    finding_add_hint(arena, finding, false, "Use the image's tag for CUDA %s, or update the host's driver.",
                     release);
    if (leading_number(release) == leading_number(wanted))
        finding_add_hint(arena, finding, false,
                         "Most programs run on an older driver of the same major release. To try that, start "
                         "the container with NVIDIA_DISABLE_REQUIRE=1 in its environment.");
}

void consider_runtimes(Explainer *explainer, const Symptom *symptom, Examination *examination) {
    Arena *arena = explainer->arena;
    if (symptom->kind == SYMPTOM_DRIVER_TOO_OLD && strstr(symptom->quote, REQUIREMENT))
        consider_requirement(explainer, symptom, examination);
    Request request = request_for(explainer, symptom);
    if (!is_on_host(explainer, &request))
        return;
    if (is_operators_node(explainer->inquiry->host)) {
        explainer->is_from_pod = true;
        drop_absences(explainer, examination);
    }
    if (explainer->is_from_pod && symptom->kind == SYMPTOM_NO_SMI && !mentioned_families(explainer) &&
        driver_is_in_container(explainer->inquiry->host)) {
        VEC_PUSH(arena, examination->hints, driver_container_smi_hint(arena));
        VEC_PUSH(arena, examination->hints, pod_hint(arena));
        return;
    }
    /* No set-up makes up for a driver that is broken on the host. */
    if (examination->findings.n > 0)
        return;

    RuntimeAnswer answer = ask_runtimes(explainer->inquiry, &request);
    report_all_unchecked(&explainer->answer, answer.unchecked);
    strings_add(arena, &explainer->answer.checked, "the container engines of this host");
    if (findings_have_alarm(answer.findings)) {
        *examination = (Examination){answer.findings};
        return;
    }
    if (answer.remarks.n > 0)
        examination->remark = strings_join(arena, answer.remarks, " ");
    else if (inquiry_gpus(explainer->inquiry)->nvidia == PRESENCE_ABSENT && symptom->request)
        examination->remark = "This machine shows no NVIDIA GPU.";
    if (answer.hints.n > 0 && (symptom->request || explainer->is_from_pod || request.stop == STOP_DRIVER))
        examination->hints = answer.hints;
    /* The message that tells of the container speaks for this one. */
    examination->is_covered = !symptom->request && request_of_text(explainer) && request.stop < STOP_PROGRAM;
}

void examine_mentioned_engines(Explainer *explainer) {
    Request request = {mentioned_families(explainer), .is_presumed = true};
    bool complains = false;
    FOR_EACH (mention, explainer->symptoms.mentions.all)
        complains |= mention.in_trouble && mention_is_of_gpu(&mention);
    if (!complains || explainer->symptoms.n > 0 || !is_on_host(explainer, &request))
        return;
    explainer->is_from_pod = is_operators_node(explainer->inquiry->host);
    RuntimeAnswer answer = ask_runtimes(explainer->inquiry, &request);
    report_all_unchecked(&explainer->answer, answer.unchecked);
    FOR_EACH (finding, answer.findings)
        if (finding.severity != SEVERITY_NOTE)
            report_add(&explainer->answer, finding);
}
