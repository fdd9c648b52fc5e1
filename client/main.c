/* gpulibctl: turns a command line into a request, and the reply into text. It judges nothing itself. */
#include <errno.h>

#include "answer/environment.h"
#include "base/log.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "clear.h"
#include "commands.h"
#include "probe.h"
#include "transport.h"

static const struct {
    const char *error;
    const char *key;
    const char *before;
    const char *after;
} explanations[] = {
    {GPULIB_INTERFACE ".BadProgram", "reason", "cannot ask for ", ""},
    {GPULIB_INTERFACE ".LimitExceeded", "limit", "the question is past a limit: ", ""},
    {GPULIB_INTERFACE ".TimedOut", "path", "gave up after 10 s, at ", "; is its file system hung?"},
    {GPULIB_INTERFACE ".Failed", "reason", "no answer: ", ""},
    {VARLINK_INTERFACE ".InvalidParameter", "parameter", "the ", " is empty or too long"},
};

static void describe_context(Arena *arena, const Arguments *arguments, json_object *context) {
    json_object *environment = json_set_object(context, "environment");
    FOR_STRINGS (name, relevant_variables)
        if (getenv(name))
            json_set_string(environment, name, getenv(name));
    json_set_string(context, "directory", own_directory(arena));
    json_set_string(context, "program", arguments->program);
    json_set_string(context, "architecture", arguments->architecture);
    json_set_string(context, "mount_namespace", own_mount_namespace(arena));
}

static json_object *build_request(Arena *arena, const Arguments *arguments) {
    const Command *command = arguments->command;
    json_object *parameters = json_object_new_object();
    if (!is_empty(arguments->operand))
        json_set_string(parameters, command->operand_key, arguments->operand);
    if (command->takes & TAKES_ARCHITECTURE)
        describe_context(arena, arguments, json_set_object(parameters, "context"));
    if (arguments->has_since) {
        json_set_integer(parameters, "since", arguments->since);
        json_set_integer(parameters, "limit", HISTORY_EVENTS_MAX);
    }
    return varlink_call(command->method, parameters);
}

static void explain_error(const Terminal *terminal, json_object *reply) {
    json_object *parameters = json_member(reply, "parameters");
    if (json_member_is(parameters, "parameter", "architecture")) {
        log_error(
            "that architecture is not known; try x86_64, i386, aarch64, arm, ppc64le, s390x or riscv64");
        return;
    }
    FOR_ROWS (row, explanations) {
        if (json_member_is(reply, "error", row->error)) {
            log_error("%s%s%s", row->before, shown_member(terminal, parameters, row->key), row->after);
            return;
        }
    }
    log_error("gpulibd answered with the error %s", shown_member(terminal, reply, "error"));
}

/* Returns the exit status. */
static int present(const Arguments *arguments, json_object *reply) {
    _cleanup_(arena_done) Arena arena = {0};
    Terminal terminal = terminal_detect(&arena);
    json_object *parameters = json_member(reply, "parameters");
    if (json_member(reply, "error") || !parameters) {
        explain_error(&terminal, reply);
        return EXIT_NO_ANSWER;
    }

    int layout =
        arguments->command->source == FROM_STREAM ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
    if (arguments->json)
        puts(json_object_to_json_string_ext(parameters, layout | JSON_C_TO_STRING_NOSLASHESCAPE));
    else
        arguments->command->show(&terminal, arguments, parameters);
    return arguments->command->exit_status(parameters);
}

static int follow(const Arguments *arguments, json_object *request) {
    _cleanup_close_ int fd = connect_to_service();
    if (fd < 0)
        return EXIT_NO_ANSWER;

    _cleanup_(inbox_done) Inbox inbox = {0};
    json_set_boolean(request, "more", true);
    int r = varlink_send(fd, request);
    while (r == 0) {
        _cleanup_(json_putp) json_object *reply = NULL;
        r = varlink_receive(fd, &inbox, -1, &reply);
        if (r == 0 && (present(arguments, reply) != EXIT_FINE || fflush(stdout) != 0))
            return EXIT_NO_ANSWER;
    }
    log_error("the service has stopped answering; `gpulibctl history` will have what happens meanwhile");
    return EXIT_NO_ANSWER;
}

static int probe(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *context = json_object_new_object();
    describe_context(&arena, arguments, context);
    _cleanup_(json_putp) json_object *reply = ask_probe(&arena, context);
    return reply ? present(arguments, reply) : EXIT_NO_ANSWER;
}

static int run(const Arguments *arguments) {
    if (arguments->command->source == FROM_PROBE)
        return probe(arguments);
    if (arguments->command->source == FROM_NOBODY)
        return clear_faults(arguments);

    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    if (arguments->command->source == FROM_STREAM)
        return follow(arguments, request);

    _cleanup_(json_putp) json_object *reply =
        arguments->command->source == FROM_SERVICE ? ask_service_only(request) : ask(&arena, request);
    return reply ? present(arguments, reply) : EXIT_NO_ANSWER;
}

int main(int argc, char **argv) {
    Arguments arguments = {0};
    int status = EXIT_FINE;

    fill_standard_streams();
    if (arguments_parse(argc, argv, &arguments, &status))
        status = run(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the answer: %s", strerror(errno));
        return EXIT_NO_ANSWER;
    }
    return status;
}
