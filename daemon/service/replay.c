#include "service/replay.h"

#include "answer/containers.h"
#include "base/path.h"
#include "snapshot/archive.h"
#include "snapshot/disk.h"

#define TARGETS STRINGS("pid", "unit", "container", "root", "node")
#define ASKERS STRINGS("program", "architecture")

enum {
    REPLY_VALUES_MAX = 256 << 10,
    SERVICE_MILLISECONDS = 500,
};

static bool has_any(json_object *context, const char *const *keys) {
    FOR_STRINGS (key, keys)
        if (json_member(context, key))
            return true;
    return false;
}

static void copy_members(json_object *to, json_object *from, const char *const *keys) {
    FOR_STRINGS (key, keys)
        if (json_member(from, key))
            json_object_object_add(to, key, json_object_get(json_member(from, key)));
}

/* As gpulibctl would have asked on the machine. */
static void ask_for_nobody(Arena *arena, json_object *context) {
    json_object *variables = json_member(context, "environment");
    Environment environment = {0};
    FOR_STRINGS (name, relevant_variables)
        if (json_member_bytes(arena, variables, name))
            VEC_PUSH(arena, environment, (Variable){name, json_member_bytes(arena, variables, name)});
    environment = environment_for_nobody(arena, environment);
    variables = json_set_object(context, "environment");
    FOR_EACH (variable, environment)
        json_set_string(variables, variable.name, variable.value);
    json_object_object_del(context, "python_pid");
    json_set_boolean(context, "for_nobody", true);
}

void replay_enter(Call *call, Snapshot *snapshot) {
    json_object *context = json_object_new_object();
    copy_members(context, snapshot->context, CONTEXT_MEMBERS);

    json_object *given = json_member(call->parameters, "context");
    copy_members(context, given, ASKERS);
    FOR_STRINGS (key, ASKERS)
        if (json_member_is(given, key, ""))
            json_object_object_del(context, key);
    if (json_member_is_true(given, "for_nobody") && !has_any(context, TARGETS) && !has_any(context, ASKERS))
        ask_for_nobody(call->arena, context);
    json_object_object_add(call->parameters, "context", context);
    call->snapshot = snapshot;
}

/* One spelling of each. A relative path counts from the snapshot's directory. */
static const char *target_in(Arena *arena, const Snapshot *snapshot, json_object *context, const char *key) {
    json_object *value = json_member(context, key);
    const char *text = !value ? NULL : json_member_bytes(arena, context, key) ?: json_format(value);
    if (text && streq(key, "unit"))
        return ends_with(text, ".service") ? arena_strndup(arena, text, strlen(text) - strlen(".service"))
                                           : text;
    if (!text || !matches_any(key, STRINGS("root", "node")))
        return text;
    const char *directory =
        path_is_absolute(text) ? NULL : json_member_bytes(arena, snapshot->context, "directory");
    return path_fold(arena, arena_printf(arena, "/%s/%s", directory ?: "", text));
}

/* A snapshot has at most one, and the few files of another that it may hold would give half an answer. */
static const char *other_target(Arena *arena, const Snapshot *snapshot, json_object *given) {
    FOR_STRINGS (key, TARGETS) {
        const char *wanted = target_in(arena, snapshot, given, key);
        const char *held = target_in(arena, snapshot, snapshot->context, key);
        if (wanted && !streq_ptr(wanted, held))
            return held ? arena_printf(arena, "it was taken with --%s %s, and not with %s", key, held, wanted)
                        : arena_printf(arena, "it was not taken with --%s %s, and so cannot answer for that",
                                       key, wanted);
    }
    return NULL;
}

/* The shell has made "~" into the asker's own home, and whoever took the snapshot types real paths. Both mean
 * the home that has a stand-in there. */
static void move_into_its_home(Call *call, json_object *given) {
    Arena *arena = call->arena;
    Snapshot *snapshot = call->snapshot;
    const char *own = json_member_bytes(arena, json_member(given, "environment"), "HOME");
    const char *its = json_member_bytes(arena, json_member(snapshot->context, "environment"), "HOME");
    if (snapshot->keeps_names || !own || !its || !path_is_absolute(own) || !path_is_absolute(its))
        return;
    own = path_fold(arena, own);
    its = path_fold(arena, its);
    const Item *namesake = snapshot_find(snapshot, (ItemKey){ITEM_STATUS, "/", own});
    if (streq(own, "/") || !strstr(its, "/USER") || (namesake && !namesake->error))
        return;
    FOR_STRINGS (key, STRINGS("name", "program", "root")) {
        json_object *object = streq(key, "name") ? call->parameters : given;
        const char *rest = path_below(json_member_bytes(arena, object, key) ?: "", own);
        if (rest)
            json_set_string(object, key, *rest ? path_join(arena, its, rest) : its);
    }
}

static json_object *refusal(Arena *arena, const char *path, const char *problem) {
    return varlink_error(GPULIB_INTERFACE ".BadTarget", "reason",
                         arena_printf(arena, "%s: %s", path, problem));
}

json_object *replay_refusal(const Call *call, const char *problem) {
    return refusal(call->arena, call->snapshot->file ?: "the snapshot", problem);
}

json_object *replay_begin(Call *call) {
    json_object *given = json_member(call->parameters, "context");
    const char *path = call_string(call, given, "snapshot", false);
    if (!path)
        return call->invalid ? call_invalid_parameter(call) : NULL;
    if (!call->peer->is_owner)
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "a snapshot");

    atomic_store(&call->deadline->progress, path);
    const char *problem = snapshot_read_file(call->arena, path, &call->snapshot);
    if (!problem) {
        move_into_its_home(call, given);
        problem = other_target(call->arena, call->snapshot, given);
    }
    if (problem)
        return refusal(call->arena, path, problem);
    replay_enter(call, call->snapshot);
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
    return replay_refusal(
        call, arena_printf(call->arena, "it is damaged: its manifest has a bad \"%s\"", alone.invalid));
}

static void describe_origin(const Call *call, json_object *origin) {
    Snapshot *snapshot = call->snapshot;
    json_set_string(origin, "file", snapshot->file);
    json_set_integer(origin, "taken", snapshot->taken);
    json_set_string(origin, "release", snapshot->release);
    json_set_boolean(origin, "keeps_names", snapshot->keeps_names);
    HostFacts facts;
    json_set_boolean(origin, "by_root",
                     snapshot_facts(snapshot, call->arena, &facts) && facts.self.user == 0);

    json_object *context = json_member(call->parameters, "context");
    if (!has_any(context, TARGETS) && !has_any(context, ASKERS))
        return;
    json_object *view = json_set_object(origin, "view");
    copy_members(view, context, TARGETS);
    copy_members(view, context, ASKERS);
}

void replay_end(Call *call, json_object *reply) {
    json_object *parameters = json_member(reply, "error") ? NULL : json_member(reply, "parameters");
    if (call->snapshot && call->snapshot->file && parameters && !json_member(parameters, "snapshot"))
        describe_origin(call, json_set_object(parameters, "snapshot"));
    snapshot_donep(&call->snapshot);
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
    if (!item && snapshot->is_recording && source) {
        _cleanup_(json_putp) json_object *reply = source(call, data);
        item = snapshot_add(snapshot, key, 0, span_of_text(reply ? json_format(reply) : ""));
    }
    return item ? json_parse_capped(item_text(item), item->value.size, REPLY_VALUES_MAX) : NULL;
}

json_object *exchange_with_service(const Call *call, json_object *request, int milliseconds) {
    _cleanup_(json_putp) json_object *reply = NULL;
    _cleanup_close_ int fd = varlink_connect(call->options->socket);
    if (fd < 0 || varlink_exchange(fd, request, milliseconds, &reply) < 0 || json_member(reply, "error"))
        return NULL;
    return json_object_get(json_member(reply, "parameters"));
}

static json_object *exchange_quickly(const Call *call, const void *request) {
    return exchange_with_service(call, (json_object *)request, SERVICE_MILLISECONDS);
}

json_object *call_ask_service(const Call *call, const char *method, json_object *parameters) {
    const char *name = arena_printf(call->arena, "%s %s", method, json_format(parameters));
    _cleanup_(json_putp) json_object *request = varlink_call(method, parameters);
    return recorded_reply(call, name, exchange_quickly, request);
}
