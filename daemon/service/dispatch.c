#include "service/dispatch.h"

#include <malloc.h>

#include "config.h"
#include "interfaces.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/service.h"
#include "service/visit.h"

enum {
    TRIM_MILLISECONDS = 200,
};

static const struct {
    const char *name;
    const char *description;
} interfaces[] = {
    {GPULIB_INTERFACE, GPULIB_INTERFACE_DESCRIPTION},
    {VARLINK_INTERFACE, VARLINK_INTERFACE_DESCRIPTION},
};

static const char *description_of(const char *interface) {
    FOR_ROWS (row, interfaces)
        if (streq(row->name, interface))
            return row->description;
    return NULL;
}

static json_object *method_get_info(Call *call) {
    Strings names = {0};
    FOR_ROWS (row, interfaces)
        VEC_PUSH(call->arena, names, row->name);

    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "vendor", "gpulib");
    json_set_string(parameters, "product", "gpulibd");
    json_set_string(parameters, "version", GPULIB_VERSION);
    json_set_string(parameters, "url", "man:gpulibd(8)");
    json_set_strings(parameters, "interfaces", names);
    return varlink_reply(parameters);
}

static json_object *method_get_interface_description(Call *call) {
    const char *interface = call_string(call, call->parameters, "interface", true);
    if (!interface)
        return call_invalid_parameter(call);
    if (!description_of(interface))
        return varlink_error(VARLINK_INTERFACE ".InterfaceNotFound", "interface", interface);

    json_object *parameters = json_object_new_object();
    json_object_object_add(parameters, "description", json_object_new_string(description_of(interface)));
    return varlink_reply(parameters);
}

#define LIVE_PARAMETERS                                                                                      \
    STRINGS("name", "number", "explain", "context", "display", "text_bytes", "result_bytes")

static const struct {
    const char *name;
    Method *handler;
    const char *const *parameters;
} methods[] = {
    {GPULIB_INTERFACE ".Resolve", method_resolve, STRINGS("name", "context")},
    {GPULIB_INTERFACE ".Why", method_why_anywhere, STRINGS("name", "context")},
    {GPULIB_INTERFACE ".List", method_list, STRINGS("pattern", "context")},
    {GPULIB_INTERFACE ".Doctor", method_doctor_anywhere, STRINGS("context", "blocking_only")},
    {GPULIB_INTERFACE ".Explain", method_explain, STRINGS("text", "context")},
    {PRIVATE_INTERFACE ".Explain", method_explain_stream, STRINGS("context")},
    {GPULIB_INTERFACE ".History", method_history,
     STRINGS("name", "since", "before", "limit", "by_entry", "context")},
    {GPULIB_INTERFACE ".Watch", method_watch, NULL},
    {GPULIB_INTERFACE ".GpuFaults", method_gpu_faults, NULL},
    {GPULIB_INTERFACE ".Status", method_status, NULL},
    {PRIVATE_INTERFACE ".Run", method_run,
     STRINGS("program", "context", "executed", "left_processes", "exit_status", "signal", "trace_bytes",
             "text_bytes", "has_error_text", "text_is_cut", "may_go_live", "went_live", "result_bytes",
             "display")},
    {PRIVATE_INTERFACE ".DiagnoseProbe", method_diagnose_probe, STRINGS("findings", "context")},
    {PRIVATE_INTERFACE ".PlanLiveCheck", method_plan_live_check, LIVE_PARAMETERS},
    {PRIVATE_INTERFACE ".LiveCheck", method_live_check, LIVE_PARAMETERS},
    {PRIVATE_INTERFACE ".Diff", method_diff, STRINGS("files_bytes", "names", "context")},
    {PRIVATE_INTERFACE ".Report", method_report, STRINGS("name", "context")},
    {PRIVATE_INTERFACE ".ExplainNumber", method_explain_number, STRINGS("text", "context")},
    {PRIVATE_INTERFACE ".Snapshot", method_snapshot, STRINGS("things", "keep_names", "names", "context")},
    {PRIVATE_INTERFACE ".SnapshotContents", method_snapshot_contents, STRINGS("names", "context")},
    {VARLINK_INTERFACE ".GetInfo", method_get_info, NULL},
    {VARLINK_INTERFACE ".GetInterfaceDescription", method_get_interface_description, STRINGS("interface")},
};

static json_object *call_method(Call *call, const char *name) {
    FOR_ROWS (method, methods) {
        if (streq(method->name, name) && (call->peer->is_owner || !starts_with(name, PRIVATE_INTERFACE))) {
            call_check_members(call, call->parameters, method->parameters);
            json_object *reply = call->invalid ? call_invalid_parameter(call) : replay_begin(call) ?: method->handler(call);
            replay_end(call, reply);
            return reply;
        }
    }

    const char *dot = strrchr(name, '.');
    const char *interface = dot ? arena_strndup(call->arena, name, (size_t)(dot - name)) : name;
    if (!description_of(interface))
        return varlink_error(VARLINK_INTERFACE ".InterfaceNotFound", "interface", interface);
    return varlink_error(VARLINK_INTERFACE ".MethodNotFound", "method", name);
}

static json_object *handle(Call *call, const char *request) {
    if (json_count_values(request, strlen(request)) > REQUEST_VALUES_MAX)
        return varlink_error(GPULIB_INTERFACE ".LimitExceeded", "limit", "4096 JSON values in one request");

    _cleanup_(json_putp) json_object *message = json_parse(request, strlen(request));
    const char *method = json_member_text(message, "method");
    call->parameters = json_member(message, "parameters");
    call->wants_more = json_member_is_true(message, "more");
    if (!method)
        call->invalid = "method";
    else if (call->parameters && !json_object_is_type(call->parameters, json_type_object))
        call->invalid = "parameters";

    /* Every method only reads, so one whose reply nobody wants need not run. */
    if (json_member_is_true(message, "oneway"))
        return NULL;
    return call->invalid ? call_invalid_parameter(call) : call_method(call, method);
}

static void on_trim(uv_timer_t *timer) {
    (void)timer;
    malloc_trim(0);
}

/* Not at once, since questions come in bursts and the next one would fault the same pages in again. */
static void trim_heap_soon(Service *service) {
    if (!uv_is_active((uv_handle_t *)&service->trim))
        uv_timer_start(&service->trim, on_trim, TRIM_MILLISECONDS, 0);
}

const char *dispatch(Call *call, const char *request) {
    Service *service = call->service;
    if (service) {
        MountTable *mounts = &service->live.monitor.mounts;
        mount_table_refresh(mounts);
        live_gpus_catch_up(&service->gpus);
        const char *known = replies_find(&service->replies, &call->peer->credentials, request, mounts);
        if (known)
            return known;
        trim_heap_soon(service);
    }

    _cleanup_(json_putp) json_object *message = handle(call, request);
    const char *reply = message ? arena_strdup(call->arena, json_format(message)) : NULL;
    if (service && reply && call->footprint)
        replies_add(&service->replies, &call->peer->credentials, request, reply, call->footprint);
    return reply;
}
