/* The methods that ask about the host as it is now. Each looks at the disk itself, never at the live index.
 */
#include "answer/finding.h"
#include "ask/doctor.h"
#include "ask/finish.h"
#include "ask/image-needs.h"
#include "ask/notebook.h"
#include "ask/overview.h"
#include "ask/resolve.h"
#include "ask/root-view.h"
#include "ask/system.h"
#include "ask/why.h"
#include "host/error-words.h"
#include "inquiry/list.h"
#include "monitor/policy.h"
#include "service/asking.h"
#include "service/methods.h"

/* Without an architecture's loader nothing of it is found, which would read as a host that has nothing. */
static bool lacks_the_loader(Call *call, const Inquiry *inquiry) {
    const Architecture *architecture = inquiry->question.architecture;
    if (!architecture || inquiry->question.program || call->visit || !host_is_snapshot(inquiry->host) ||
        glibc_for(inquiry->host, architecture)->file.error != ENOT_RECORDED)
        return false;
    call->obstacle = (Obstacle){
        OBSTACLE_BAD_PROGRAM,
        arena_printf(call->arena, "%s: the snapshot does not hold its loader. Take another with --arch %s",
                     architecture->name, architecture->name)};
    return true;
}

static json_object *answer_resolve(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    Resolved resolved = resolve(inquiry);
    call->obstacle = resolved.obstacle;
    admit_blind_spots(inquiry, &resolved.unchecked);
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "path", resolved.path);
    json_set_string(parameters, "real_path", resolved.real_path);
    unchecked_to_json(resolved.unchecked, parameters);
    return parameters;
}

json_object *finished_reply(Call *call, const Inquiry *inquiry, Answer *answer) {
    call->obstacle = answer->obstacle.kind ? answer->obstacle : call->obstacle;
    if (!host_refusal(inquiry->host))
        answer_finish(inquiry, answer);
    return answer_to_json(inquiry->arena, answer);
}

Answer why_with_memory(const Call *call, const Inquiry *inquiry) {
    Answer answer = ask_with_ancestor(inquiry, why);
    add_image_needs(inquiry, &answer);
    if (!host_options(inquiry->host)->foreign)
        add_history(call, &answer);
    if (answer.gpu_vendor && !inquiry->question.root)
        add_gpu_faults(inquiry, &answer, answer.gpu_vendor);
    return answer;
}

static json_object *answer_why(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    Answer answer = why_with_memory(call, inquiry);
    return finished_reply(call, inquiry, &answer);
}

json_object *list_reply(const Inquiry *inquiry, const char *pattern) {
    ListedLibraries libraries = list_libraries(inquiry, pattern);
    json_object *parameters = json_object_new_object();
    json_object *array = json_set_array(parameters, "libraries");
    FOR_EACH (library, libraries) {
        json_object *element = json_append_object(array);
        json_set_string(element, "name", library.name);
        json_set_string(element, "path", library.path);
        json_set_string(element, "real_path", library.real_path);
        json_set_string(element, "version", library.version);
        json_set_string(element, "architecture", library.architecture);
        json_set_string(element, "package", library.package);
        if (library.environment)
            json_set_string(element, "environment", library.environment);
        json_set_string(element, "family", library.family->title);
        json_set_string(element, "vendor", library.family->vendor);
        json_set_string(element, "problem", library.problem);
        json_set_boolean(element, "wins", library.wins);
        json_set_boolean(element, "plugin", library.is_plugin);
    }
    UncheckedList unchecked = {0};
    if (!host_refusal(inquiry->host))
        index_admit_limits(inquiry->arena, inquiry_index(inquiry), &unchecked);
    admit_blind_spots(inquiry, &unchecked);
    if (libraries.n == 0 && root_is_blank(inquiry)) {
        admit_blank_root(inquiry, &unchecked);
        json_set_boolean(parameters, "nothing_checked", true);
    }
    if (unchecked.n > 0)
        unchecked_to_json(unchecked, parameters);
    return parameters;
}

static json_object *answer_list(Call *call, const Inquiry *inquiry, const void *data) {
    if (lacks_the_loader(call, inquiry))
        return NULL;
    return list_reply(inquiry, data);
}

static void apply_configuration(const Call *call, Answer *answer) {
    if (call->configuration.complaints.n > 0) {
        unchecked_add(call->arena, &answer->unchecked, "the configured Blocking and Silence",
                      "the configuration is not usable; gpulibd --check-config says why");
        answer->is_incomplete = true;
    }
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        const Finding *surface = finding_on_the_surface(finding);
        finding->silenced =
            configuration_silences(&call->configuration, finding->cause, finding->subject,
                                   finding->library) ||
            configuration_silences(&call->configuration, surface->cause, surface->subject, surface->library);
        finding->blocking = !finding->silenced && configuration_blocks(&call->configuration, finding);
    }
}

/* A warning that the configuration has made blocking counts as an error. */
static Findings blocking_findings(Arena *arena, Findings findings) {
    Findings blocking = {0};
    FOR_EACH (finding, findings) {
        finding.severity = SEVERITY_ERROR;
        if (finding.blocking)
            VEC_PUSH(arena, blocking, finding);
    }
    return blocking;
}

Answer survey_with_memory(const Call *call, const Inquiry *inquiry) {
    Answer answer = ask_with_ancestor(with_expectations(call, inquiry), doctor);
    add_image_needs(inquiry, &answer);
    if (!host_options(inquiry->host)->foreign) {
        raise_regressions(call, &answer);
        add_history(call, &answer);
    }
    if (!inquiry->question.root)
        add_gpu_faults(inquiry, &answer, NULL);
    blame_lost_gpus(call, inquiry, &answer);
    return answer;
}

void sum_up_survey(const Call *call, const Inquiry *inquiry, Answer *answer) {
    /* Blocking= is about hosts. Any error keeps an image from its work. */
    for (size_t i = 0; inquiry->question.image && i < answer->findings.n; i++)
        answer->findings.items[i].blocking = answer->findings.items[i].severity == SEVERITY_ERROR;
    apply_configuration(call, answer);
    if (!answer->is_blank)
        describe_overview(inquiry, answer);
}

Answer doctor_with_memory(const Call *call, const Inquiry *inquiry) {
    Answer answer = survey_with_memory(call, inquiry);
    sum_up_survey(call, inquiry, &answer);
    return answer;
}

json_object *doctors_reply(Call *call, const Inquiry *inquiry, Answer *answer) {
    json_object *system = json_object_new_object();
    describe_system(inquiry, answer, system);
    json_object *parameters = finished_reply(call, inquiry, answer);
    json_set_boolean(parameters, "complete", !answer->is_incomplete);
    if (answer->last_probe)
        json_set_integer(parameters, "last_probe", answer->last_probe);
    json_object_object_add(parameters, "system", system);
    return parameters;
}

static json_object *answer_doctor(Call *call, const Inquiry *inquiry, const void *data) {
    const bool *blocking_only = data;
    if (lacks_the_loader(call, inquiry))
        return NULL;
    Answer answer = doctor_with_memory(call, inquiry);
    if (*blocking_only)
        answer.findings = blocking_findings(call->arena, answer.findings);
    return doctors_reply(call, inquiry, &answer);
}

json_object *method_doctor(Call *call) {
    bool blocking_only = call_boolean(call, "blocking_only");
    return answer_question(call, NULL, answer_doctor, &blocking_only);
}

json_object *method_resolve(Call *call) {
    return answer_question(call, call_string(call, call->parameters, "name", true), answer_resolve, NULL);
}

json_object *method_why(Call *call) {
    return answer_question(call, call_string(call, call->parameters, "name", true), answer_why, NULL);
}

json_object *method_list(Call *call) {
    return answer_question(call, NULL, answer_list, call_string(call, call->parameters, "pattern", false));
}
