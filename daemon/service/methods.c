#include "service/methods.h"

#include "base/process-info.h"
#include "config.h"
#include "diagnose/list.h"
#include "diagnose/why.h"

/* Returns the reply's parameters. */
typedef json_object *Answerer(Inquiry *inquiry, const char *argument);

static json_object *reply(const Call *call, json_object *parameters) {
    json_set_string(parameters, "answered_by", call->peer->is_owner ? "private" : "system");
    return varlink_reply(parameters);
}

static json_object *objection(const Inquiry *inquiry) {
    if (host_refusal(inquiry->host))
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", host_refusal(inquiry->host));
    if (inquiry->obstacle == OBSTACLE_BAD_PROGRAM)
        return varlink_error(GPULIB_INTERFACE ".BadProgram", "reason", inquiry->obstacle_detail);
    if (inquiry->obstacle == OBSTACLE_TOO_MANY_OBJECTS)
        return varlink_error(GPULIB_INTERFACE ".LimitExceeded", "limit",
                             "4096 objects in one dependency graph");
    return NULL;
}

static json_object *answer(Call *call, const char *name, const char *argument, Answerer *answerer) {
    Context context = call_context(call);
    if (call->invalid)
        return call_invalid_parameter(call);

    HostOptions options = {
        .root = "/",
        .directory =
            context.directory || !call->peer->is_owner ? context.directory : own_directory(call->arena),
        .caller = call->peer->credentials.uid,
        .caller_group = call->peer->credentials.gid,
        .public_only = !call->peer->is_owner,
        .progress = call->progress,
    };
    _cleanup_(host_closep) Host *host = NULL;
    int r = host_new(call->arena, &options, &host);
    if (r < 0)
        return varlink_error(GPULIB_INTERFACE ".Failed", "reason", strerror(-r));
    if (context.mount_namespace && !streq_ptr(context.mount_namespace, own_mount_namespace(call->arena)))
        host_refuse(host, "the caller's mount namespace");

    context.question.name = name;
    Inquiry inquiry = inquiry_begin(host, context.question);
    _cleanup_(json_putp) json_object *parameters = host_refusal(host) ? NULL : answerer(&inquiry, argument);
    json_object *error = objection(&inquiry);
    return error ? error : reply(call, json_object_get(parameters));
}

static json_object *answer_resolve(Inquiry *inquiry, const char *argument) {
    (void)argument;
    Resolved resolved = resolve(inquiry);
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "path", resolved.path);
    json_set_string(parameters, "real_path", resolved.real_path);
    unchecked_to_json(resolved.unchecked, parameters);
    return parameters;
}

static json_object *answer_why(Inquiry *inquiry, const char *argument) {
    (void)argument;
    Answer result = why(inquiry);
    return answer_to_json(inquiry->arena, &result);
}

static json_object *answer_list(Inquiry *inquiry, const char *pattern) {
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
        json_set_string(element, "family", library.family->title);
        json_set_string(element, "vendor", library.family->vendor);
        json_set_string(element, "problem", library.problem);
        json_set_boolean(element, "wins", library.wins);
    }
    return parameters;
}

json_object *method_resolve(Call *call) {
    return answer(call, call_string(call, call->parameters, "name", true), NULL, answer_resolve);
}

json_object *method_why(Call *call) {
    return answer(call, call_string(call, call->parameters, "name", true), NULL, answer_why);
}

json_object *method_list(Call *call) {
    return answer(call, NULL, call_string(call, call->parameters, "pattern", false), answer_list);
}

json_object *method_status(Call *call) {
    Strings variables = {0};
    FOR_STRINGS (name, relevant_variables)
        VEC_PUSH(call->arena, variables, name);

    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "version", GPULIB_VERSION);
    json_set_strings(parameters, "variables", variables);
    return reply(call, parameters);
}
