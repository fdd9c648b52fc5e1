/* The faults that GPUs have reported. A private instance asks the service, and without one reads the log
 * itself. */
#include "base/path.h"
#include "health/event-findings.h"
#include "health/kernel-events.h"
#include "inquiry/report.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/service.h"

static json_object *faults_of(Arena *arena, Service *service) {
    live_gpus_survey(&service->gpus);
    UncheckedList unchecked = {0};
    if (live_gpus_gap(&service->gpus))
        unchecked_add(arena, &unchecked, KERNEL_LOG, live_gpus_gap(&service->gpus));

    json_object *parameters = json_object_new_object();
    gpu_events_to_json(monitor_gpu_events(&service->live.monitor, arena), parameters);
    unchecked_to_json(unchecked, parameters);
    json_set_boolean(parameters, "caught_up", service->live.monitor.gpus.log_is_read);
    return parameters;
}

/* The parameters of a reply to GpuFaults, or NULL if there is no service. */
static json_object *find_faults(const Call *call) {
    return call->service ? faults_of(call->arena, call->service)
                         : call_ask_service(call, GPULIB_INTERFACE ".GpuFaults", json_object_new_object());
}

json_object *method_gpu_faults(Call *call) {
    json_object *parameters = find_faults(call);
    return parameters ? varlink_reply(parameters) : call_no_service(call);
}

/* Then its silence may hide a fault that it knows of. */
static bool has_had_a_service(const Call *call) {
    const char *history = path_join(call->arena, call->options->state_directory, HISTORY_FILE_NAME);
    return access(call->options->socket, F_OK) == 0 || access(history, F_OK) == 0;
}

static KernelLog log_of_reply(Arena *arena, json_object *parameters) {
    KernelLog log = {gpu_events_from_json(arena, parameters),
                     .is_incomplete = !json_member_is_true(parameters, "caught_up")};
    FOR_JSON (entry, json_member(parameters, "unchecked"))
        log.gap = (Unchecked){KERNEL_LOG, json_member_bytes(arena, entry.value, "reason") ?: ""};
    return log;
}

static KernelLog find_log(const Call *call, Host *host) {
    _cleanup_(json_putp) json_object *parameters = find_faults(call);
    if (parameters)
        return log_of_reply(call->arena, parameters);

    KernelLog log = kernel_log_read(call->callers_host ?: host);
    if (!has_had_a_service(call))
        return log;
    log.is_incomplete = true;
    log.gap = log.gap.what ? (Unchecked){KERNEL_LOG, "the gpulibd service, which follows it, does not answer"}
                           : (Unchecked){"GPUs that have vanished",
                                         "the gpulibd service, which remembers them, does not answer"};
    return log;
}

static json_object *describe_log(const Call *call, const void *host) {
    KernelLog log = find_log(call, (Host *)host);
    json_object *object = json_object_new_object();
    gpu_events_to_json(log.events, object);
    json_set_string(object, "gap", log.gap.what);
    json_set_string(object, "reason", log.gap.reason);
    json_set_boolean(object, "is_minor", log.gap.is_minor);
    json_set_boolean(object, "is_incomplete", log.is_incomplete);
    return object;
}

KernelLog kernel_log_for_call(Host *host, void *context) {
    const Call *call = context;
    if (!call->snapshot)
        return find_log(call, host);

    Arena *arena = call->arena;
    _cleanup_(json_putp) json_object *object = recorded_reply(call, KERNEL_LOG, describe_log, host);
    if (!object)
        return (KernelLog){.gap = {KERNEL_LOG, blind_spot_reason(arena, ENOT_RECORDED)}};
    return (KernelLog){gpu_events_from_json(arena, object),
                       {json_member_bytes(arena, object, "gap"),
                        json_member_bytes(arena, object, "reason") ?: "",
                        .is_minor = json_member_is_true(object, "is_minor")},
                       json_member_is_true(object, "is_incomplete")};
}

void add_gpu_faults(const Inquiry *inquiry, Answer *answer, const char *vendor) {
    const KernelLog *log = kernel_log(inquiry->host);
    if (log->gap.what)
        unchecked_add_entry(inquiry->arena, &answer->unchecked, log->gap);
    answer->is_incomplete |= log->is_incomplete;
    GpuEvents events = fold_explained_events(inquiry->host, log->events, answer->findings);
    report_add_all(answer, describe_gpu_events(inquiry->arena, inquiry->host, events, vendor));
}
