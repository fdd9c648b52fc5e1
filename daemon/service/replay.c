#include "service/replay.h"

#include "snapshot/archive.h"
#include "snapshot/disk.h"

#define TARGETS STRINGS("pid", "unit", "container", "root", "node")

enum {
    REPLY_VALUES_MAX = 256 << 10,
    SERVICE_MILLISECONDS = 500,
};

static void take_over(json_object *context, json_object *given, const char *const *keys) {
    bool is_given = false;
    FOR_STRINGS (key, keys)
        is_given |= json_member(given, key) != NULL;
    FOR_STRINGS (key, is_given ? keys : NULL)
        json_object_object_add(context, key, json_object_get(json_member(given, key)));
}

void replay_enter(Call *call, Snapshot *snapshot) {
    json_object *context = json_object_new_object();
    FOR_STRINGS (key, CONTEXT_MEMBERS)
        if (json_member(snapshot->context, key))
            json_object_object_add(context, key, json_object_get(json_member(snapshot->context, key)));

    json_object *given = json_member(call->parameters, "context");
    take_over(context, given, TARGETS);
    FOR_STRINGS (key, STRINGS("program", "architecture", "for_nobody"))
        take_over(context, given, STRINGS(key));
    json_object_object_add(call->parameters, "context", context);
    call->snapshot = snapshot;
}

json_object *replay_begin(Call *call) {
    const char *path = call_string(call, json_member(call->parameters, "context"), "snapshot", false);
    if (!path)
        return call->invalid ? call_invalid_parameter(call) : NULL;
    if (!call->peer->is_owner)
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "a snapshot");

    Snapshot *snapshot = NULL;
    atomic_store(&call->deadline->progress, path);
    const char *problem = snapshot_read_file(call->arena, path, &snapshot);
    if (problem)
        return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason",
                             arena_printf(call->arena, "%s: %s", path, problem));
    replay_enter(call, snapshot);
    return NULL;
}

json_object *replay_damaged_context(const Call *call) {
    if (!call->snapshot || !call->snapshot->file)
        return NULL;
    _cleanup_(json_putp) json_object *parameters = json_object_new_object();
    Call alone = {call->arena, .parameters = parameters};
    replay_enter(&alone, call->snapshot);
    call_context(&alone);
    if (!alone.invalid)
        return NULL;
    return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason",
                         arena_printf(call->arena, "%s: it is damaged: its manifest has a bad \"%s\"",
                                      call->snapshot->file, alone.invalid));
}

const DiskOps *call_disk(const Call *call, const DiskOps *source) {
    return call->snapshot ? snapshot_disk(call->snapshot, source) : source;
}

json_object *recorded_reply(const Call *call, const char *name, ReplySource *source, const void *data) {
    Snapshot *snapshot = call->snapshot;
    if (!snapshot)
        return source(call, data);

    ItemKey key = {ITEM_REPLY, .detail = name};
    const Item *item = snapshot_find(snapshot, key);
    if (!item && snapshot->is_recording) {
        _cleanup_(json_putp) json_object *reply = source(call, data);
        item = snapshot_add(snapshot, key, 0, span_of_text(reply ? json_format(reply) : ""));
    }
    return item && json_count_values(item_text(item), item->value.size) <= REPLY_VALUES_MAX
               ? json_parse(item_text(item), item->value.size)
               : NULL;
}

static json_object *exchange_with_service(const Call *call, const void *request) {
    _cleanup_(json_putp) json_object *reply = NULL;
    _cleanup_close_ int fd = varlink_connect(call->options->socket);
    if (fd < 0 || varlink_exchange(fd, (json_object *)request, SERVICE_MILLISECONDS, &reply) < 0 ||
        json_member(reply, "error"))
        return NULL;
    return json_object_get(json_member(reply, "parameters"));
}

json_object *call_ask_service(const Call *call, const char *method, json_object *parameters) {
    const char *name = arena_printf(call->arena, "%s %s", method, json_format(parameters));
    _cleanup_(json_putp) json_object *request = varlink_call(method, parameters);
    return recorded_reply(call, name, exchange_with_service, request);
}
