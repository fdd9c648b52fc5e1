/* The private methods behind `probe`, `report` and `explain NUMBER`. Each puts public questions, and makes
 * one answer of what they return, so that gpulibctl has nothing to weigh. */
#include "answer/error-codes.h"
#include "service/methods.h"

/* Calls a method in the call's own context, with at most one more parameter. */
static json_object *ask(const Call *call, Method *method, const char *key, const char *value) {
    _cleanup_(json_putp) json_object *parameters = json_object_new_object();
    json_object_object_add(parameters, "context", json_object_get(json_member(call->parameters, "context")));
    if (key)
        json_set_string(parameters, key, value);
    Call inner = *call;
    inner.parameters = parameters;
    return method(&inner);
}

static json_object *findings_of(json_object *reply) {
    return json_member(json_member(reply, "parameters"), "findings");
}

static void append(json_object *array, json_object *element) {
    json_object_array_add(array, json_object_get(element));
}

static bool is_error(json_object *finding) {
    return json_member_is(finding, "severity", "error");
}

static bool is_stub_error(json_object *finding) {
    return is_error(finding) && json_member_is(finding, "code", cause_code(CAUSE_STUB_LIBRARY));
}

/* Errors go first, as the likely cause. Where both name a stub, the one with the checked repair stays. */
static void merge_causes(json_object *observed, json_object *causes, json_object *merged) {
    bool has_stub = false;
    FOR_JSON (cause, causes) {
        has_stub |= is_stub_error(cause.value);
        if (is_error(cause.value))
            append(merged, cause.value);
    }
    FOR_JSON (finding, observed)
        if (!has_stub || !is_stub_error(finding.value))
            append(merged, finding.value);
    FOR_JSON (cause, causes)
        if (!is_error(cause.value))
            append(merged, cause.value);
}

json_object *method_diagnose_probe(Call *call) {
    json_object *observed = json_member(call->parameters, "findings");
    Strings libraries = {0};
    FOR_JSON (finding, observed) {
        const char *library = json_member_bytes(call->arena, finding.value, "library");
        if (library)
            strings_add(call->arena, &libraries, library);
    }

    _cleanup_(json_putp) json_object *causes = json_object_new_array();
    UncheckedList unchecked = {0};
    FOR_EACH (library, libraries) {
        _cleanup_(json_putp) json_object *reply = ask(call, method_why, "name", library);
        FOR_JSON (cause, findings_of(reply))
            append(causes, cause.value);
        if (!findings_of(reply))
            unchecked_add(call->arena, &unchecked, arena_printf(call->arena, "why %s fails", library),
                          "gpulibd gave no answer");
    }

    json_object *parameters = json_object_new_object();
    merge_causes(observed, causes, json_set_array(parameters, "findings"));
    unchecked_to_json(unchecked, parameters);
    return varlink_reply(parameters);
}

/* A reader sees no more of a finding's head than its code and its summary. */
static void append_unless_told(json_object *told, json_object *finding) {
    FOR_JSON (other, told)
        if (json_object_equal(json_member(other.value, "code"), json_member(finding, "code")) &&
            json_object_equal(json_member(other.value, "summary"), json_member(finding, "summary")))
            return;
    append(told, finding);
}

json_object *method_report(Call *call) {
    const char *name = call_string(call, call->parameters, "name", false);
    if (call->invalid)
        return call_invalid_parameter(call);
    _cleanup_(json_putp) json_object *doctor = ask(call, method_doctor, NULL, NULL);
    if (!findings_of(doctor))
        return json_object_get(doctor);
    _cleanup_(json_putp) json_object *why = name ? ask(call, method_why, "name", name) : NULL;
    if (why && !findings_of(why))
        return json_object_get(why);

    json_object *parameters = json_object_new_object();
    json_object_object_add(parameters, "doctor", json_object_get(json_member(doctor, "parameters")));
    json_object_object_add(parameters, "why", json_object_get(json_member(why, "parameters")));
    json_object *findings = json_set_array(parameters, "findings");
    FOR_JSON (finding, findings_of(why))
        append_unless_told(findings, finding.value);
    FOR_JSON (finding, findings_of(doctor))
        append_unless_told(findings, finding.value);
    return varlink_reply(parameters);
}

static json_object *meaning_of(Arena *arena, const char *title, const ErrorCode *error) {
    const char *advice = error->advice ?: "It does not point at a library or the driver's installation.";
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "code", title);
    json_set_string(parameters, "manual", arena_printf(arena, "It means: %s.\n%s", error->meaning, advice));
    return varlink_reply(parameters);
}

/* A bare number is the error of the first API that has it. */
json_object *method_explain_number(Call *call) {
    static const ErrorTable *const tables[] = {&cuda_error_table, &nvml_error_table, &opencl_error_table};
    const char *number = call_string(call, call->parameters, "text", true);
    if (!number)
        return call_invalid_parameter(call);

    int code = (int)strtol(number, NULL, 10);
    FOR_ROWS (table, tables) {
        const ErrorCode *error = error_by_code(*table, code);
        const char *title = arena_printf(call->arena, "%s error %d", (*table)->api, code);
        if (error->symptom != SYMPTOM_NONE)
            return ask(call, method_explain, "text", title);
        if (error->code != 0)
            return meaning_of(call->arena, title, error);
    }
    return ask(call, method_explain, "text", number);
}
