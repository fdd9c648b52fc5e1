#include "reply.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/varlink.h"
#include "commands.h"
#include "show.h"
#include "unread-root.h"

static const struct {
    const char *error;
    const char *key;
    const char *before;
    const char *after;
} explanations[] = {
    {GPULIB_INTERFACE ".BadProgram", "reason", "cannot ask for ", ""},
    {GPULIB_INTERFACE ".BadTarget", "reason", "cannot examine ", ""},
    {GPULIB_INTERFACE ".LimitExceeded", "limit", "the question is past a limit: ", ""},
    {GPULIB_INTERFACE ".Failed", "reason", "no answer: ", ""},
    {VARLINK_INTERFACE ".InvalidParameter", "parameter", "the ", " is empty or too long"},
};

/* An error may hold a command to copy, so its backslashes are not shown doubled, as they travel. */
static const char *error_text(const Terminal *terminal, json_object *parameters, const char *key) {
    const char *text = json_member_text(parameters, key) ?: "";
    return terminal_escape(terminal->arena, wire_unescape(terminal->arena, text) ?: text);
}

static void explain_timeout(const Terminal *terminal, json_object *parameters) {
    const char *path = error_text(terminal, parameters, "path");
    if (json_member_is(parameters, "activity", "computing"))
        log_error(
            "gave up after %d s, still computing: it had used %.1f s of processor time, and last read %s",
            QUESTION_SECONDS_MAX, (double)json_member_integer(parameters, "processor_milliseconds") / 1000,
            path);
    else
        log_error("gave up after %d s, at %s; is its file system hung?", QUESTION_SECONDS_MAX, path);
}

static void explain_error(const Terminal *terminal, json_object *reply) {
    json_object *parameters = json_member(reply, "parameters");
    if (json_member_is(parameters, "parameter", "architecture")) {
        log_error(
            "that architecture is not known; try x86_64, i386, aarch64, arm, ppc64le, s390x or riscv64");
        return;
    }
    if (json_member_is(reply, "error", GPULIB_INTERFACE ".TimedOut")) {
        explain_timeout(terminal, parameters);
        return;
    }
    FOR_ROWS (row, explanations) {
        if (json_member_is(reply, "error", row->error)) {
            log_error("%s%s%s", row->before, error_text(terminal, parameters, row->key), row->after);
            return;
        }
    }
    log_error("gpulibd answered with the error %s", shown_member(terminal, reply, "error"));
}

int status_of_answer(json_object *reply) {
    FOR_JSON (finding, json_member(reply, "findings"))
        if (json_member_is(finding.value, "severity", "error"))
            return EXIT_FAULT;
    return json_member_is(reply, "verdict", "unknown") || json_member_is_true(reply, "nothing_checked") ||
                   json_member_is_true(reply, "needs_other_snapshot")
               ? EXIT_NO_ANSWER
               : EXIT_FINE;
}

int present_no_answer(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    return arguments->format ? arguments->format->show_no_answer(&arena, log_last_error()) : EXIT_NO_ANSWER;
}

json_object *reply_parameters(json_object *reply) {
    json_object *parameters = json_member(reply, "error") ? NULL : json_member(reply, "parameters");
    if (reply && !parameters) {
        _cleanup_(arena_done) Arena arena = {0};
        Terminal terminal = terminal_detect(&arena);
        explain_error(&terminal, reply);
    }
    return parameters;
}

const char *json_format_pretty(json_object *value) {
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                     JSON_C_TO_STRING_NOSLASHESCAPE);
}

static void tell_of_snapshot(Terminal *terminal, const Arguments *arguments, json_object *parameters) {
    json_object *snapshot = json_member(parameters, "snapshot");
    terminal->is_for_root = json_member_is_true(snapshot, "by_root");
    if (snapshot && (arguments->format || arguments->command->is_for_scripts))
        fprintf(stderr, "%s\n", snapshot_origin(terminal, snapshot));
    else if (snapshot)
        show_origin(terminal, parameters);
}

int present(const Arguments *arguments, json_object *reply) {
    /* Not before the daemon has looked, since it alone is safe from a mount that hangs. */
    bool is_unread = arguments->root && !arguments->from &&
                     json_member_is(reply, "error", GPULIB_INTERFACE ".BadTarget") &&
                     explain_unread_root(arguments->root);
    json_object *parameters = is_unread ? NULL : reply_parameters(reply);
    if (!parameters)
        return present_no_answer(arguments);

    _cleanup_(arena_done) Arena arena = {0};
    Terminal terminal = terminal_detect(&arena);
    if ((arguments->from || arguments->on) && !arguments->json)
        tell_of_snapshot(&terminal, arguments, parameters);
    if (arguments->format)
        return arguments->format->show(&arena, parameters);

    if (arguments->json)
        puts(arguments->command->streams ? json_format(parameters) : json_format_pretty(parameters));
    else
        arguments->command->show(&terminal, arguments, parameters);
    int status = arguments->command->exit_status(parameters);
    bool is_unknown = arguments->blocking_only && !json_member_is_true(parameters, "complete");
    return status == EXIT_FINE && is_unknown ? EXIT_NO_ANSWER : status;
}
