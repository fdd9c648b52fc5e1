#include "request.h"

#include "ancestor.h"
#include "answer/containers.h"
#include "base/path.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "commands.h"

Environment own_environment(Arena *arena) {
    Environment environment = {0};
    FOR_STRINGS (setting, (const char *const *)environ) {
        const char *sign = strchr(setting, '=');
        if (sign)
            VEC_PUSH(arena, environment,
                     (Variable){arena_strndup(arena, setting, (size_t)(sign - setting)), sign + 1});
    }
    return environment;
}

void describe_environment(Environment environment, json_object *context) {
    json_object *variables = json_set_object(context, "environment");
    FOR_STRINGS (name, relevant_variables)
        if (environment_get(environment, name))
            json_set_string(variables, name, environment_get(environment, name));
    FOR_EACH (variable, environment)
        if (is_layer_switch(variable.name, variable.value))
            json_set_string(variables, variable.name, variable.value);
}

/* A snapshot has a directory of its own. */
static const char *absolute(Arena *arena, const Arguments *arguments, const char *path) {
    return path_is_absolute(path) || arguments->from ? path
                                                     : path_join(arena, own_directory(arena) ?: "/", path);
}

static void describe_caller(Arena *arena, const Arguments *arguments, json_object *context) {
    describe_environment(own_environment(arena), context);
    json_set_string(context, "directory", own_directory(arena));
    json_set_string(context, "mount_namespace", own_mount_namespace(arena));

    pid_t python = count_targets(arguments) > 0 ? 0 : python_ancestor();
    if (python)
        json_set_integer(context, "python_pid", python);
}

void describe_context(Arena *arena, const Arguments *arguments, json_object *context) {
    if (arguments->from) {
        json_set_string(context, "snapshot", arguments->from);
        json_set_string(json_set_object(context, "environment"), "HOME", getenv("HOME"));
    } else {
        describe_caller(arena, arguments, context);
    }
    /* It counts only if the snapshot has no point of view either. */
    if (arguments->from && (arguments->format || arguments->blocking_only))
        json_set_boolean(context, "for_nobody", true);
    if (arguments->on)
        json_set_string(context, "on", arguments->on);
    json_set_string(context, "program", arguments->program);
    json_set_string(context, "architecture", arguments->architecture);
    if (arguments->pid)
        json_set_integer(context, "pid", arguments->pid);
    if (arguments->unit)
        json_set_string(context, "unit", arguments->unit);
    if (arguments->container)
        json_set_string(context, "container", arguments->container);
    if (arguments->root)
        json_set_string(context, "root", absolute(arena, arguments, arguments->root));
    if (arguments->node)
        json_set_string(context, "node", absolute(arena, arguments, arguments->node));
}

/* Monitoring is about the host, and not about the groups and variables that its agent happens to have. */
static bool is_about_the_host_alone(const Arguments *arguments) {
    return (arguments->format || arguments->blocking_only) && !other_point_of_view(arguments);
}

static void describe_no_caller(Arena *arena, json_object *context) {
    json_object *variables = json_set_object(context, "environment");
    Environment environment = environment_for_nobody(arena, own_environment(arena));
    FOR_EACH (variable, environment)
        json_set_string(variables, variable.name, variable.value);
    json_set_boolean(context, "for_nobody", true);
    json_set_string(context, "mount_namespace", own_mount_namespace(arena));
}

json_object *build_request(Arena *arena, const Arguments *arguments) {
    const Command *command = arguments->command;
    json_object *parameters = json_object_new_object();
    if (command->operand_key && !is_empty(arguments->operand))
        json_set_string(parameters, command->operand_key, arguments->operand);
    if (is_about_the_host_alone(arguments))
        describe_no_caller(arena, json_set_object(parameters, "context"));
    else if ((command->takes & TAKES_ARCHITECTURE) || arguments->from)
        describe_context(arena, arguments, json_set_object(parameters, "context"));
    if (arguments->blocking_only)
        json_set_boolean(parameters, "blocking_only", true);
    if (arguments->has_since) {
        json_set_integer(parameters, "since", arguments->from ? 0 : arguments->since);
        json_set_integer(parameters, "limit", HISTORY_EVENTS_MAX);
    }
    return varlink_call(command->method, parameters);
}
