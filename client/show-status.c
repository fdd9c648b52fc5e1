/* The service's own state. */
#include "base/times.h"
#include "show.h"

enum {
    VALUE_COLUMN = 14,
};

static void show_field(const Terminal *terminal, const char *label, const char *value) {
    print_wrapped(terminal, 2, VALUE_COLUMN, "%-*s%s", VALUE_COLUMN - 2, label, value);
}

static const char *time_member(const Terminal *terminal, json_object *service, const char *key) {
    int64_t time = json_member_integer(service, key);
    return time > 0 ? time_format(terminal->arena, time, false) : "not yet";
}

static void show_index(const Terminal *terminal, json_object *service) {
    Arena *arena = terminal->arena;
    intmax_t interval = json_member_integer(service, "check_interval");
    show_field(terminal, "Index:",
               arena_printf(arena, "%jd directories, %jd library names",
                            (intmax_t)json_member_integer(service, "directories"),
                            (intmax_t)json_member_integer(service, "names")));
    show_field(terminal, "Watching:",
               json_member_is(service, "watching", "inotify")
                   ? arena_printf(arena, "by inotify (%jd watches), and by a check every %jd s",
                                  (intmax_t)json_member_integer(service, "watches"), interval)
                   : arena_printf(arena, "by a check every %jd s", interval));
    FOR_JSON (mount, json_member(service, "remote_mounts"))
        show_field(terminal, "Remote:",
                   arena_printf(arena, "%s is scanned at each check", shown(terminal, mount.value)));
    if (json_member(service, "waiting_for"))
        show_field(terminal, "Waiting:",
                   arena_printf(arena, "for %s to finish", shown_member(terminal, service, "waiting_for")));
    show_field(terminal, "Last check:", time_member(terminal, service, "last_check"));
    show_field(terminal, "History:", shown_member(terminal, service, "history_file"));
}

void show_status(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    (void)arguments;
    json_object *service = json_member(reply, "service");
    if (!service) {
        print_wrapped(terminal, 0, 0,
                      "The gpulibd service is not running, or does not answer. why, resolve and list work "
                      "without it; history and watch need it.");
        return;
    }

    print_wrapped(terminal, 0, 2, "gpulibd %s has been running since %s.",
                  shown_member(terminal, reply, "version"), time_member(terminal, service, "started"));
    show_index(terminal, service);
    FOR_JSON (problem, json_member(service, "problems"))
        show_field(terminal, "Problem:", styled(terminal, STYLE_CAUTION, shown(terminal, problem.value)));

    json_object *findings = json_member(service, "findings");
    if (json_length(findings) == 0)
        show_field(terminal, "Findings:", "none");
    FOR_JSON (finding, findings)
        show_field(terminal, "Finding:",
                   arena_printf(terminal->arena, "%s [%s]", shown_member(terminal, finding.value, "summary"),
                                shown_member(terminal, finding.value, "code")));
}
