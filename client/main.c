/* gpulibctl: turns a command line into a request, and the reply into text. It judges nothing itself. */
#include <errno.h>
#include <fcntl.h>

#include "answer/environment.h"
#include "base/log.h"
#include "base/process-info.h"
#include "base/varlink.h"
#include "commands.h"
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

static json_object *build_request(Arena *arena, const Arguments *arguments) {
    json_object *parameters = json_object_new_object();
    if (!is_empty(arguments->operand))
        json_set_string(parameters, arguments->command->operand_key, arguments->operand);

    json_object *context = json_set_object(parameters, "context");
    json_object *environment = json_set_object(context, "environment");
    FOR_STRINGS (name, relevant_variables)
        if (getenv(name))
            json_set_string(environment, name, getenv(name));
    json_set_string(context, "directory", own_directory(arena));
    json_set_string(context, "program", arguments->program);
    json_set_string(context, "architecture", arguments->architecture);
    json_set_string(context, "mount_namespace", own_mount_namespace(arena));
    return varlink_call(arguments->command->method, parameters);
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

static int run(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    _cleanup_(json_putp) json_object *reply = ask(&arena, request);
    if (!reply)
        return EXIT_NO_ANSWER;

    Terminal terminal = terminal_detect(&arena);
    json_object *parameters = json_member(reply, "parameters");
    if (json_member(reply, "error") || !parameters) {
        explain_error(&terminal, reply);
        return EXIT_NO_ANSWER;
    }
    if (arguments->json)
        puts(json_object_to_json_string_ext(parameters, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                            JSON_C_TO_STRING_NOSLASHESCAPE));
    else
        arguments->command->show(&terminal, arguments, parameters);
    return arguments->command->exit_status(parameters);
}

/* Otherwise a socket would get the number of a closed standard stream, and our output with it. */
static void fill_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/", O_RDONLY) < 0)
            abort();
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
