/* The private methods behind `probe`, `report` and `explain NUMBER`. Each puts public questions, and makes
 * one answer of what they return, so that gpulibctl has nothing to weigh. */
#include "answer/error-codes.h"
#include "base/path.h"
#include "inquiry/report.h"
#include "service/asking.h"
#include "service/methods.h"
#include "service/snapshot-privacy.h"

static json_object *explain_text(const Call *call, const char *text) {
    _cleanup_(json_putp) json_object *parameters = json_object_new_object();
    json_object_object_add(parameters, "context", json_object_get(json_member(call->parameters, "context")));
    json_set_string(parameters, "text", text);
    Call inner = *call;
    inner.parameters = parameters;
    return method_explain(&inner);
}

/* What tells one of the probe's findings from another. */
static Finding head_of(Arena *arena, json_object *observed) {
    Cause cause = cause_by_code(json_member_text(observed, "code") ?: "");
    return (Finding){cause < CAUSE_COUNT ? cause : CAUSE_PROBE_FAILED,
                     .library = json_member_bytes(arena, observed, "library"),
                     .subject = json_member_bytes(arena, observed, "subject") ?: ""};
}

/* Adds to `faulty_libraries` those whose GPUs have logged an error. */
static Answer causes_of(const Call *call, const Inquiry *inquiry, json_object *observed,
                        Strings *faulty_libraries) {
    Answer causes = report_begin(inquiry);
    Strings libraries = {0};
    FOR_JSON (finding, observed) {
        const char *library = head_of(call->arena, finding.value).library;
        if (is_empty(library) || json_member_is(finding.value, "severity", "note") ||
            !strings_add(call->arena, &libraries, library))
            continue;
        Answer answer = why_with_memory(call, inquiry_about(inquiry, library));
        if (answer.obstacle.kind)
            report_unchecked(&causes, arena_printf(call->arena, "why %s fails", library),
                             "it needs more libraries than gpulib follows");
        /* The cause of a warning must not decide the exit status either. */
        bool is_decisive = json_member_is(finding.value, "severity", "error");
        FOR_EACH (cause, answer.findings) {
            if (cause.event && cause.severity == SEVERITY_ERROR)
                strings_add(call->arena, faulty_libraries, library);
            cause.severity = MAX(cause.severity, is_decisive ? SEVERITY_ERROR : SEVERITY_WARNING);
            report_add(&causes, cause);
        }
    }
    return causes;
}

/* The advice for an error code is a guess, and the log has shown better. A device's own failure keeps its
 * advice, since the logged fault may be another's. */
static void defer_to_logged_fault(Strings faulty_libraries, const Finding *head, json_object *observed) {
    bool is_about_driver = path_is_absolute(head->subject) || streq_ptr(head->subject, head->library);
    if (is_about_driver && head->library && strings_contain(faulty_libraries, head->library))
        json_set_array(observed, "hints");
}

/* What the probe saw comes after the errors that are its likely cause. Where it names one of those itself,
 * the one with the checked repair stays. */
static json_object *answer_probe(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    json_object *observed = json_member(call->parameters, "findings");
    Strings faulty_libraries = {0};
    Answer causes = causes_of(call, inquiry, observed, &faulty_libraries);
    json_object *parameters = finished_reply(call, inquiry, &causes);
    _cleanup_(json_putp) json_object *found = json_object_get(json_member(parameters, "findings"));
    json_object *merged = json_set_array(parameters, "findings");

    size_t n_errors = 0;
    while (n_errors < causes.findings.n && causes.findings.items[n_errors].severity == SEVERITY_ERROR)
        json_object_array_add(merged, json_object_get(json_object_array_get_idx(found, n_errors++)));
    FOR_JSON (finding, observed) {
        Finding head = head_of(call->arena, finding.value);
        defer_to_logged_fault(faulty_libraries, &head, finding.value);
        if (head.cause == CAUSE_PROBE_FAILED || report_find(&causes, &head) >= n_errors)
            json_object_array_add(merged, json_object_get(finding.value));
    }
    for (size_t i = n_errors; i < causes.findings.n; i++)
        json_object_array_add(merged, json_object_get(json_object_array_get_idx(found, i)));
    return parameters;
}

json_object *method_diagnose_probe(Call *call) {
    return answer_question(call, NULL, answer_probe, NULL);
}

static json_object *answer_report(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    json_object *parameters = json_object_new_object();
    add_kept_names(call, parameters);
    Answer both = {call->arena, .is_survey = true};
    if (inquiry->question.name) {
        Answer answer = why_with_memory(call, inquiry);
        json_object_object_add(parameters, "why", finished_reply(call, inquiry, &answer));
        report_add_all(&both, answer.findings);
    }
    Answer answer = doctor_with_memory(call, inquiry);
    json_object_object_add(parameters, "doctor", doctors_reply(call, inquiry, &answer));
    report_add_all(&both, answer.findings);

    /* A second question would unpack it again, and a snapshot may have come through a pipe. */
    if (inquiry->question.image || call->snapshot)
        json_object_object_add(parameters, "list", list_reply(inquiry, NULL));

    _cleanup_(json_putp) json_object *merged = answer_to_json(call->arena, &both);
    json_object_object_add(parameters, "findings", json_object_get(json_member(merged, "findings")));
    return parameters;
}

json_object *method_report(Call *call) {
    return answer_question(call, call_string(call, call->parameters, "name", false), answer_report, NULL);
}

static json_object *meaning_of(Arena *arena, const char *title, const ErrorCode *error) {
    const char *advice = error->advice ?: "It does not point at a library or the driver's installation.";
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "code", title);
    json_set_string(parameters, "manual", arena_printf(arena, "It means: %s.\n%s", error->meaning, advice));
    return varlink_reply(parameters);
}

/* A bare number is the error of the first API that has it. NULL if none has. */
static const ErrorCode *error_numbered(Arena *arena, const char *number, const char **ret_title) {
    static const ErrorTable *const tables[] = {&cuda_error_table, &nvml_error_table, &opencl_error_table};
    int code = (int)strtol(number, NULL, 10);
    *ret_title = number;
    FOR_ROWS (table, tables) {
        const ErrorCode *error = error_by_code(*table, code);
        if (error->code != 0) {
            *ret_title = arena_printf(arena, "%s error %d", (*table)->api, code);
            return error;
        }
    }
    return NULL;
}

const char *error_number_as_text(Arena *arena, const char *number) {
    const char *title = NULL;
    error_numbered(arena, number, &title);
    return title;
}

json_object *method_explain_number(Call *call) {
    const char *number = call_string(call, call->parameters, "text", true);
    if (!number)
        return call_invalid_parameter(call);
    const char *title = NULL;
    const ErrorCode *error = error_numbered(call->arena, number, &title);
    return error && error->symptom == SYMPTOM_NONE ? meaning_of(call->arena, title, error)
                                                   : explain_text(call, title);
}
