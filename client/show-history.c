/* Entries, and the events that stand alone. No line with a time or an event is wrapped, so that grep finds it
 * whole. */
#include "answer/event.h"
#include "base/escape.h"
#include "base/times.h"
#include "show.h"

enum {
    TIME_WIDTH = 19,
    KIND_WIDTH = 15,
    DETAIL_INDENT = 4,
    LABEL_WIDTH = 10,
    /* A change that was noticed later than this is shown with the time of the check before. */
    PROMPT_SECONDS_MAX = 2,
    RUN_SECONDS_MAX = 30 * 60,
};

static Style style_of(const char *kind) {
    if (matches_any(kind, STRINGS(EVENT_BROKE, EVENT_STOPPED_LOADING, EVENT_FINDING_BEGAN,
                                  EVENT_FIX_UNFINISHED, EVENT_UNDO_UNFINISHED)))
        return STYLE_BAD;
    return matches_any(kind, STRINGS(EVENT_REPAIRED, EVENT_LOADS_AGAIN, EVENT_FINDING_ENDED)) ? STYLE_GOOD
                                                                                              : STYLE_PLAIN;
}

static const char *time_of(const Terminal *terminal, json_object *event) {
    return time_format(terminal->arena, json_member_integer(event, "time"), false);
}

static void end_dated_line(const Terminal *terminal, json_object *event) {
    Arena *arena = terminal->arena;
    int64_t since = json_member_integer(event, "since");
    if (json_member_integer(event, "time") - PROMPT_SECONDS_MAX > since)
        printf(" %s", styled(terminal, STYLE_FAINT,
                             arena_printf(arena, "(some time after %s)", time_format(arena, since, false))));
    putchar('\n');
}

static void show_words(const Terminal *terminal, json_object *event) {
    const char *kind = shown_member(terminal, event, "kind");
    printf("%s  %s",
           styled(terminal, style_of(kind), arena_printf(terminal->arena, "%-*s", KIND_WIDTH, kind)),
           shown_member(terminal, event, "summary"));
    if (matches_any(kind, STRINGS("finding-*", EVENT_FIX "*", EVENT_UNDO "*")) && json_member(event, "code"))
        printf(" [%s]", shown_member(terminal, event, "code"));
    if (json_member(event, "transaction"))
        printf(" (%s)", shown_member(terminal, event, "transaction"));
}

static void show_lines(const Terminal *terminal, const char *label, Style style, json_object *lines) {
    FOR_JSON (line, lines)
        print_wrapped(terminal, DETAIL_INDENT, DETAIL_INDENT + LABEL_WIDTH, "%s%s",
                      styled(terminal, style, arena_printf(terminal->arena, "%-*s", LABEL_WIDTH, label)),
                      shown(terminal, line.value));
}

/* `first` is its first event. */
static void show_entry(const Terminal *terminal, json_object *entry, json_object *first) {
    bool has_packages = json_member(first, "manager") || json_length(json_member(entry, "packages")) > 0;
    printf("%-*s  %-*s  %s", TIME_WIDTH, time_of(terminal, first), KIND_WIDTH,
           has_packages ? "packages" : "changes",
           styled(terminal, STYLE_BOLD, shown_member(terminal, entry, "summary")));
    /* A run takes its time, and that is no doubt about when it was. */
    if (has_packages &&
        json_member_integer(first, "time") - RUN_SECONDS_MAX <= json_member_integer(first, "since"))
        putchar('\n');
    else
        end_dated_line(terminal, first);
    show_lines(terminal, "Packages:", STYLE_PLAIN, json_member(entry, "packages"));
    show_lines(terminal, "Broke:", STYLE_BAD, json_member(entry, "broke"));
    show_lines(terminal, "Mended:", STYLE_GOOD, json_member(entry, "mended"));
}

static json_object *entry_with_id(json_object *reply, int64_t id) {
    FOR_JSON (entry, json_member(reply, "entries"))
        if (id && json_member_integer(entry.value, "id") == id)
            return entry.value;
    return NULL;
}

/* Returns the entry that it has ended with, or NULL. */
static json_object *show_events(const Terminal *terminal, json_object *reply, bool verbose) {
    json_object *last = NULL, *entry = NULL;
    FOR_JSON (event, json_member(reply, "events")) {
        entry = entry_with_id(reply, json_member_integer(event.value, "entry"));
        if (entry && entry != last)
            show_entry(terminal, last = entry, event.value);
        if (!entry) {
            printf("%-*s  ", TIME_WIDTH, time_of(terminal, event.value));
            show_words(terminal, event.value);
            end_dated_line(terminal, event.value);
        } else if (verbose) {
            printf("%*s", DETAIL_INDENT, "");
            show_words(terminal, event.value);
            putchar('\n');
        }
    }
    return entry;
}

/* The service sees no process but its own. */
static void point_to_holders(json_object *entry) {
    if (json_member_is_true(entry, "replaces_driver") && json_length(json_member(entry, "broke")) > 0)
        puts("While the old module is in memory, `gpulibctl doctor` names the processes that hold it.");
}

void show_history(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *events = json_member(reply, "events");
    if (json_length(events) == 0)
        printf("No change has been recorded%s%s%s.\n", arguments->operand ? " for " : "",
               arguments->operand ? terminal_escape(terminal->arena, arguments->operand) : "",
               arguments->has_since ? " in that time" : "");
    if (json_member_is_true(reply, "has_older"))
        printf("These are the newest %zu events. Name a library%s for older ones.\n", json_length(events),
               arguments->has_since ? "" : ", or use --since,");
    if (json_member_is_true(reply, "lacks_older"))
        puts("The service has older events, which the snapshot does not hold.");
    point_to_holders(show_events(terminal, reply, arguments->verbose));
}

void show_news(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *events = json_member(reply, "events");
    if (json_length(events) == 0 && isatty(STDERR_FILENO))
        fputs("Watching for changes. Ctrl-C ends this.\n", stderr);
    point_to_holders(show_events(terminal, reply, arguments->verbose));
}
