#include "commands.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/varlink.h"
#include "show.h"

static int status_of_answer(json_object *reply) {
    FOR_JSON (finding, json_member(reply, "findings"))
        if (json_member_is(finding.value, "severity", "error"))
            return EXIT_FAULT;
    return json_member_is(reply, "verdict", "unknown") ? EXIT_NO_ANSWER : EXIT_FINE;
}

static int status_of_resolve(json_object *reply) {
    if (json_member_text(reply, "path"))
        return EXIT_FINE;
    return json_length(json_member(reply, "unchecked")) > 0 ? EXIT_NO_ANSWER : EXIT_FAULT;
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
        log_error("the loader finds no usable %s. For the cause: gpulibctl why %s",
                  terminal_escape(arena, arguments->operand), shell_quote(arena, arguments->operand));
}

static const Command commands[] = {
    {"why", GPULIB_INTERFACE ".Why", FROM_EITHER, "name", NEEDS_OPERAND | TAKES_PROGRAM | TAKES_ARCHITECTURE,
     show_answer, status_of_answer},
    {"resolve", GPULIB_INTERFACE ".Resolve", FROM_EITHER, "name",
     NEEDS_OPERAND | TAKES_PROGRAM | TAKES_ARCHITECTURE, show_resolved, status_of_resolve},
    {"list", GPULIB_INTERFACE ".List", FROM_EITHER, "pattern", TAKES_ARCHITECTURE, show_list, always_fine},
    {"doctor", GPULIB_INTERFACE ".Doctor", FROM_EITHER, NULL, TAKES_ARCHITECTURE, show_doctor,
     status_of_answer},
    {"probe", NULL, FROM_PROBE, NULL, 0, show_probe, status_of_answer},
    {"history", GPULIB_INTERFACE ".History", FROM_SERVICE, "name", TAKES_SINCE, show_history, always_fine},
    {"watch", GPULIB_INTERFACE ".Watch", FROM_STREAM, NULL, 0, show_news, always_fine},
    {"status", GPULIB_INTERFACE ".Status", FROM_EITHER, NULL, 0, show_status, always_fine},
    {"clear", NULL, FROM_NOBODY, "device"},
};

const Command *command_by_name(const char *name) {
    FOR_ROWS (command, commands)
        if (streq(command->name, name))
            return command;
    return NULL;
}
