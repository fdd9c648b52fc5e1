/* The faults that GPUs have reported. Only the service knows them; a private instance passes the question on.
 */
#include "diagnose/describe-faults.h"
#include "service/methods.h"
#include "service/service.h"

#define KERNEL_LOG "kernel log"

static json_object *faults_of(Arena *arena, Service *service) {
    gpu_watch_survey(&service->gpus);
    UncheckedList unchecked = {0};
    if (gpu_watch_gap(&service->gpus))
        unchecked_add(arena, &unchecked, KERNEL_LOG, gpu_watch_gap(&service->gpus));

    json_object *parameters = json_object_new_object();
    gpu_faults_to_json(monitor_gpu_faults(&service->live.monitor, arena), parameters);
    unchecked_to_json(unchecked, parameters);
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

void add_gpu_faults(const Call *call, Answer *answer, const char *vendor) {
    Arena *arena = call->arena;
    _cleanup_(json_putp) json_object *parameters = find_faults(call);
    if (!parameters)
        unchecked_add(arena, &answer->unchecked, KERNEL_LOG, "only the gpulibd service follows it");
    FOR_JSON (entry, json_member(parameters, "unchecked"))
        unchecked_add(arena, &answer->unchecked, KERNEL_LOG,
                      json_member_bytes(arena, entry.value, "reason") ?: "");
    describe_gpu_faults(arena, gpu_faults_from_json(arena, parameters), vendor, answer);
}
