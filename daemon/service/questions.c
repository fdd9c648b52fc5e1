/* The methods that ask about the host as it is now. Each looks at the disk itself, never at the live index.
 */
#include "answer/finding.h"
#include "base/process-info.h"
#include "diagnose/doctor.h"
#include "diagnose/list.h"
#include "diagnose/why.h"
#include "service/methods.h"
#include "service/service.h"

enum {
    LIST_BYTES_MAX = 4096,
    SEARCHED_DIRECTORIES_MAX = 32,
    PRELOADS_MAX = 4,
};

/* Returns the reply's parameters. */
typedef json_object *Answerer(const Call *call, Inquiry *inquiry, const char *pattern);

static json_object *objection(const Inquiry *inquiry) {
    if (host_refusal(inquiry->host))
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", host_refusal(inquiry->host));
    if (inquiry->obstacle == OBSTACLE_BAD_PROGRAM)
        return varlink_error(GPULIB_INTERFACE ".BadProgram", "reason", inquiry->obstacle_detail);
    if (inquiry->obstacle == OBSTACLE_TOO_MANY_OBJECTS)
        return varlink_error(GPULIB_INTERFACE ".LimitExceeded", "limit",
                             "4096 objects or 500000 searched paths in one dependency graph");
    return NULL;
}

static HostOptions host_options_for(const Call *call, const Context *context) {
    return (HostOptions){
        .root = "/",
        .directory =
            context->directory || !call->peer->is_owner ? context->directory : own_directory(call->arena),
        .caller = call->peer->credentials.uid,
        .caller_group = call->peer->credentials.gid,
        .public_only = !call->peer->is_owner,
        .mounts = call->service ? &call->service->live.monitor.mounts : NULL,
        .progress = call->progress,
    };
}

/* Each entry multiplies the work, and nothing interrupts the loop. A long list is the caller's to pay for. */
static void refuse_long_list(const Inquiry *inquiry, const char *variable, const char *separators,
                             size_t entries_max) {
    const char *list = environment_get(inquiry->question.environment, variable);
    if (list &&
        (strlen(list) > LIST_BYTES_MAX || text_words(inquiry->arena, list, separators).n > entries_max))
        host_refuse(inquiry->host, variable);
}

static Inquiry begin(const Call *call, Host *host, Context *context) {
    const Service *service = call->service;
    context->question.extra_directories =
        service ? service->configuration.extra_directories
                : configuration_load(call->arena, call->options).extra_directories;
    Inquiry inquiry = inquiry_begin(host, context->question);
    if (call->peer->is_owner)
        return inquiry;

    if (context->mount_namespace &&
        !(service && streq_ptr(context->mount_namespace, service->host_namespace)))
        host_refuse(host, "the caller's mount namespace");
    refuse_long_list(&inquiry, "LD_LIBRARY_PATH", ":;", SEARCHED_DIRECTORIES_MAX);
    refuse_long_list(&inquiry, "LD_PRELOAD", " :", PRELOADS_MAX);
    inquiry_refuse_named_paths(&inquiry, service ? service->live.monitor.scopes.spellings : (Strings){0});
    return inquiry;
}

static json_object *answer(Call *call, const char *name, const char *pattern, Answerer *answerer) {
    Context context = call_context(call);
    context.question.name = name;
    if (call->invalid)
        return call_invalid_parameter(call);

    HostOptions options = host_options_for(call, &context);
    _cleanup_(host_closep) Host *host = NULL;
    int r = host_new(call->arena, &options, &host);
    if (r < 0)
        return varlink_error(GPULIB_INTERFACE ".Failed", "reason", strerror(-r));

    Inquiry inquiry = begin(call, host, &context);
    _cleanup_(json_putp) json_object *parameters =
        host_refusal(host) ? NULL : answerer(call, &inquiry, pattern);
    json_object *error = objection(&inquiry);
    if (error)
        return error;
    if (call->service)
        call->footprint = footprint_take(host);
    return call_reply(call, json_object_get(parameters));
}

static json_object *answer_resolve(const Call *call, Inquiry *inquiry, const char *pattern) {
    (void)call;
    (void)pattern;
    Resolved resolved = resolve(inquiry);
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "path", resolved.path);
    json_set_string(parameters, "real_path", resolved.real_path);
    unchecked_to_json(resolved.unchecked, parameters);
    return parameters;
}

static void add_logged_faults(const Call *call, Answer *answer, const char *vendor) {
    add_gpu_faults(call, answer, vendor);
    findings_sort(call->arena, &answer->findings);
    if (answer->findings.n > 0 && answer->findings.items[0].severity == SEVERITY_ERROR)
        answer->verdict = MIN(answer->verdict, VERDICT_UNUSABLE);
}

static json_object *answer_why(const Call *call, Inquiry *inquiry, const char *pattern) {
    (void)pattern;
    Answer result = why(inquiry);
    add_history(call, &result);
    if (result.gpu_vendor)
        add_logged_faults(call, &result, result.gpu_vendor);
    return answer_to_json(inquiry->arena, &result);
}

static json_object *answer_list(const Call *call, Inquiry *inquiry, const char *pattern) {
    (void)call;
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

static json_object *answer_doctor(const Call *call, Inquiry *inquiry, const char *pattern) {
    (void)pattern;
    Answer result = doctor(inquiry);
    add_history(call, &result);
    add_logged_faults(call, &result, NULL);
    describe_areas(inquiry, &result);
    return answer_to_json(inquiry->arena, &result);
}

json_object *method_doctor(Call *call) {
    return answer(call, NULL, NULL, answer_doctor);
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
