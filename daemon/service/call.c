#include "service/call.h"

#include <limits.h>

#include "base/escape.h"
#include "base/path.h"

enum {
    VARIABLE_BYTES_MAX = 128 << 10, /* Linux's MAX_ARG_STRLEN */
};

static void reject(Call *call, const char *parameter) {
    if (!call->invalid)
        call->invalid = parameter;
}

static json_object *call_object(Call *call, json_object *parent, const char *key) {
    json_object *object = json_member(parent, key);
    if (object && !json_object_is_type(object, json_type_object))
        reject(call, key);
    return object;
}

void call_check_members(Call *call, json_object *object, const char *const *known) {
    if (!json_object_is_type(object, json_type_object))
        return;
    struct json_object_iterator end = json_object_iter_end(object);
    for (struct json_object_iterator at = json_object_iter_begin(object); !json_object_iter_equal(&at, &end);
         json_object_iter_next(&at))
        if (json_object_iter_peek_value(&at) && !matches_any(json_object_iter_peek_name(&at), known))
            reject(call, json_object_iter_peek_name(&at));
}

static const char *unescaped(Call *call, json_object *object, const char *key, size_t size_max) {
    json_object *value = json_member(object, key);
    const char *bytes = json_text(value) ? wire_unescape(call->arena, json_text(value)) : NULL;
    if (bytes && strlen(bytes) < size_max)
        return bytes;
    if (value)
        reject(call, key);
    return NULL;
}

const char *call_string(Call *call, json_object *object, const char *key, bool required) {
    const char *bytes = unescaped(call, object, key, PATH_MAX);
    if (bytes ? !*bytes : required)
        reject(call, key);
    return is_empty(bytes) ? NULL : bytes;
}

static int64_t integer_in(Call *call, json_object *object, const char *key, int64_t maximum) {
    json_object *value = json_member(object, key);
    int64_t number = json_member_integer(object, key);
    if (!value || (json_object_is_type(value, json_type_int) && number >= 0 && number <= maximum))
        return number;
    reject(call, key);
    return 0;
}

int64_t call_integer(Call *call, const char *key, int64_t maximum) {
    return integer_in(call, call->parameters, key, maximum);
}

static bool boolean_in(Call *call, json_object *object, const char *key) {
    json_object *value = json_member(object, key);
    if (value && !json_object_is_type(value, json_type_boolean))
        reject(call, key);
    return json_member_is_true(object, key);
}

bool call_boolean(Call *call, const char *key) {
    return boolean_in(call, call->parameters, key);
}

static void read_target(Call *call, json_object *object, Context *context) {
    context->pid = (pid_t)integer_in(call, object, "pid", INT_MAX);
    context->question.python_pid = (pid_t)integer_in(call, object, "python_pid", INT_MAX);
    context->unit = call_string(call, object, "unit", false);
    const char *root = context->question.root = call_string(call, object, "root", false);
    if (root && (!path_is_absolute(root) || context->pid || context->unit))
        reject(call, "root");
    if (json_member(object, "pid") && (!context->pid || context->unit))
        reject(call, "pid");
    context->container = call_string(call, object, "container", false);
    if (context->container && (context->pid || context->unit || root))
        reject(call, "container");
}

/* Nothing of the caller's bears on a node. */
static void read_node(Call *call, json_object *object, Context *context) {
    context->node = call_string(call, object, "node", false);
    if (!context->node)
        return;
    if (!path_is_absolute(context->node) || context->pid || context->unit || context->container ||
        context->question.root)
        reject(call, "node");
    context->question = (Question){.program = context->question.program, .for_nobody = true};
}

static Environment read_environment(Call *call, json_object *variables) {
    Environment environment = {0};
    FOR_STRINGS (name, relevant_variables) {
        const char *value = unescaped(call, variables, name, VARIABLE_BYTES_MAX);
        if (value)
            VEC_PUSH(call->arena, environment, (Variable){name, value});
    }
    if (!variables)
        return environment;
    json_object_object_foreach(variables, key, member) {
        if (json_text(member) && is_layer_switch(key, json_text(member)))
            VEC_PUSH(
                call->arena, environment,
                (Variable){arena_strdup(call->arena, key), arena_strdup(call->arena, json_text(member))});
    }
    return environment;
}

Context call_context(Call *call) {
    json_object *object = call_object(call, call->parameters, "context");
    call_check_members(call, object, CONTEXT_MEMBERS);

    Context context = {0};
    context.question.environment = read_environment(call, call_object(call, object, "environment"));
    context.question.program = call_string(call, object, "program", false);
    context.mount_namespace = call_string(call, object, "mount_namespace", false);

    context.question.for_nobody = boolean_in(call, object, "for_nobody");
    read_target(call, object, &context);
    read_node(call, object, &context);

    context.directory = call_string(call, object, "directory", false);
    if (context.directory && !path_is_absolute(context.directory))
        reject(call, "directory");

    const char *architecture = call_string(call, object, "architecture", false);
    if (architecture && !(context.question.architecture = architecture_by_name(architecture)))
        reject(call, "architecture");
    return context;
}

json_object *call_invalid_parameter(const Call *call) {
    return varlink_error(VARLINK_INTERFACE ".InvalidParameter", "parameter", call->invalid);
}

json_object *call_reply(const Call *call, json_object *parameters) {
    json_set_string(parameters, "answered_by", call->service ? "system" : "private");
    return varlink_reply(parameters);
}

json_object *call_no_service(const Call *call) {
    return varlink_error(GPULIB_INTERFACE ".NoService", "socket", call->options->socket);
}
