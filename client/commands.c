#include "commands.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/varlink.h"
#include "clear.h"
#include "completion/complete.h"
#include "diff.h"
#include "explain.h"
#include "fix/fix.h"
#include "fix/undo.h"
#include "help.h"
#include "history.h"
#include "live.h"
#include "probe.h"
#include "reply.h"
#include "report.h"
#include "request.h"
#include "run.h"
#include "show.h"
#include "snapshot.h"
#include "transport.h"

static int status_of_resolve(json_object *reply) {
    if (json_member_text(reply, "path"))
        return EXIT_FINE;
    return json_length(json_member(reply, "unchecked")) > 0 ? EXIT_NO_ANSWER : EXIT_FAULT;
}

static int status_of_list(json_object *reply) {
    return json_member_is_true(reply, "nothing_checked") ? EXIT_NO_ANSWER : EXIT_FINE;
}

static int always_fine(json_object *reply) {
    (void)reply;
    return EXIT_FINE;
}

/* A script gets the path's own bytes. */
static void show_resolved(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    Arena *arena = terminal->arena;
    const char *path = json_member_text(reply, "path");
    const char *bytes = path ? wire_unescape(arena, path) : NULL;
    if (bytes) {
        puts(isatty(STDOUT_FILENO) ? terminal_escape(arena, path) : bytes);
        return;
    }

    FOR_JSON (entry, json_member(reply, "unchecked"))
        log_error("cannot tell: %s: %s", shown_member(terminal, entry.value, "what"),
                  shown_member(terminal, entry.value, "reason"));
    if (status_of_resolve(reply) == EXIT_FAULT)
        log_error("the loader finds no usable %s. For the cause: gpulibctl why %s%s%s",
                  terminal_escape(arena, arguments->operand), shell_quote(arena, arguments->operand),
                  arguments->from ? " --from " : "",
                  arguments->from ? shell_quote(arena, arguments->from) : "");
}

static int ask_either(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    _cleanup_(json_putp) json_object *reply =
        arguments->live ? ask_live(&arena, arguments, NULL) : ask(&arena, request);
    return present(arguments, reply);
}

static int follow(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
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
    _cleanup_(json_putp) json_object *reply = ask_probe(&arena, arguments, context);
    return present(arguments, reply);
}

static int help(const Arguments *arguments) {
    print_help(arguments->operand ? command_by_name(arguments->operand) : NULL);
    return EXIT_FINE;
}

enum {
    ANY_VIEW = TAKES_PROGRAM | TAKES_ARCHITECTURE | TAKES_TARGET,
    ANY_QUESTION = ANY_VIEW | TAKES_FROM,
};

static const Command commands[] = {
    {"why", ask_either, GPULIB_INTERFACE ".Why", "name", NEEDS_OPERAND | ANY_QUESTION | TAKES_LIVE | TAKES_ON,
     show_answer, status_of_answer},
    {"resolve", ask_either, GPULIB_INTERFACE ".Resolve", "name", NEEDS_OPERAND | ANY_QUESTION, show_resolved,
     status_of_resolve, .is_for_scripts = true},
    {"list", ask_either, GPULIB_INTERFACE ".List", "pattern", TAKES_ARCHITECTURE | TAKES_TARGET | TAKES_FROM,
     show_list, status_of_list},
    {"doctor", ask_either, GPULIB_INTERFACE ".Doctor", NULL,
     ANY_QUESTION | TAKES_MONITORING | TAKES_LIVE | TAKES_ON, show_doctor, status_of_answer},
    {"fix", perform_fix, NULL, "name", TAKES_PROGRAM | TAKES_ARCHITECTURE | TAKES_YES | TAKES_REPAIRS},
    {"undo", perform_undo, NULL, NULL, TAKES_YES | TAKES_LIST},
    {"explain", perform_explain, NULL, NULL, TAKES_WORDS | ANY_QUESTION | TAKES_LIVE, show_explanation,
     status_of_answer},
    {"run", run_command, PRIVATE_INTERFACE ".Run", "program", NEEDS_OPERAND | TAKES_COMMAND, show_run,
     status_of_answer},
    {"probe", probe, NULL, NULL, TAKES_APIS, show_probe, status_of_answer},
    {"history", perform_history, GPULIB_INTERFACE ".History", "name", TAKES_SINCE | TAKES_FROM, show_history,
     always_fine},
    {"watch", follow, GPULIB_INTERFACE ".Watch", NULL, 0, show_news, always_fine, .streams = true},
    {"status", ask_either, GPULIB_INTERFACE ".Status", NULL, 0, show_status, always_fine},
    {"report", write_report, PRIVATE_INTERFACE ".Report", "name", ANY_QUESTION, NULL, status_of_answer},
    {"snapshot", perform_snapshot, PRIVATE_INTERFACE ".Snapshot", NULL, ANY_VIEW | TAKES_OUTPUT | TAKES_LIST,
     show_snapshot, always_fine},
    {"diff", perform_diff, PRIVATE_INTERFACE ".Diff", NULL, ANY_VIEW | TAKES_SNAPSHOTS, show_diff,
     status_of_diff},
    {"clear", clear_faults, NULL, "device"},
    {"help", help, NULL, "command", TAKES_TOPIC},
    {"complete", print_completions, NULL, "kind"},
};

const Command *command_by_name(const char *name) {
    FOR_ROWS (command, commands)
        if (streq(command->name, name))
            return command;
    return NULL;
}
