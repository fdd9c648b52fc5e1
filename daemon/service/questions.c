/* The methods that ask about the host as it is now. Each looks at the disk itself, never at the live index.
 */
#include "answer/finding.h"
#include "ask/doctor.h"
#include "ask/notebook.h"
#include "ask/system.h"
#include "ask/why.h"
#include "inquiry/list.h"
#include "monitor/policy.h"
#include "service/asking.h"
#include "service/methods.h"

static json_object *answer_resolve(const Call *call, Inquiry *inquiry, const void *data) {
    (void)call;
    (void)data;
    Resolved resolved = resolve(inquiry);
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "path", resolved.path);
    json_set_string(parameters, "real_path", resolved.real_path);
    unchecked_to_json(resolved.unchecked, parameters);
    return parameters;
}

void add_logged_faults(const Call *call, Answer *answer, const char *vendor) {
    add_gpu_faults(call, answer, vendor);
    findings_sort(call->arena, &answer->findings);
    if (answer->findings.n > 0 && answer->findings.items[0].severity == SEVERITY_ERROR)
        answer->verdict = MIN(answer->verdict, VERDICT_UNUSABLE);
}

static json_object *answer_why(const Call *call, Inquiry *inquiry, const void *data) {
    (void)data;
    Answer result = ask_with_ancestor(inquiry, why);
    if (!host_options(inquiry->host)->foreign)
        add_history(call, &result);
    if (result.gpu_vendor && !inquiry->question.root)
        add_logged_faults(call, &result, result.gpu_vendor);
    return answer_to_json(inquiry->arena, &result);
}

static json_object *answer_list(const Call *call, Inquiry *inquiry, const void *data) {
    (void)call;
    ListedLibraries libraries = list_libraries(inquiry, data);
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
        json_set_string(element, "family", library.family->title);
        json_set_string(element, "vendor", library.family->vendor);
        json_set_string(element, "problem", library.problem);
        json_set_boolean(element, "wins", library.wins);
    }
    return parameters;
}

static void apply_configuration(const Call *call, Answer *answer) {
    if (call->configuration.complaints.n > 0) {
        unchecked_add(call->arena, &answer->unchecked, "the configured Blocking and Silence",
                      "the configuration is not usable; gpulibd --check-config says why");
        answer->is_incomplete = true;
    }
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        finding->silenced =
            configuration_silences(&call->configuration, finding->cause, finding->subject, finding->library);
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

static json_object *answer_doctor(const Call *call, Inquiry *inquiry, const void *data) {
    const bool *blocking_only = data;
    Answer result = ask_with_ancestor(inquiry, doctor);
    if (!host_options(inquiry->host)->foreign) {
        raise_regressions(call, &result);
        add_history(call, &result);
    }
    if (!inquiry->question.root)
        add_logged_faults(call, &result, NULL);
    apply_configuration(call, &result);
    describe_areas(inquiry, &result);
    BlindSpots blind_spots = host_blind_spots(inquiry->host);
    FOR_EACH (spot, blind_spots)
        unchecked_add(inquiry->arena, &result.unchecked, spot.path, spot.reason);
    result.is_incomplete |= blind_spots.n > 0;
    if (*blocking_only)
        result.findings = blocking_findings(call->arena, result.findings);
    json_object *parameters = answer_to_json(inquiry->arena, &result);
    json_set_boolean(parameters, "complete", !result.is_incomplete);
    if (result.last_probe)
        json_set_integer(parameters, "last_probe", result.last_probe);
    describe_system(inquiry, json_set_object(parameters, "system"));
    return parameters;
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
