#include "formats.h"

#include <stdio.h>
#include <time.h>

#include "answer/metrics.h"
#include "arguments.h"
#include "base/escape.h"
#include "reply.h"

enum {
    NAGIOS_TEXT_BYTES_MAX = 900, /* NRPE 2 cuts the whole line at 1,023 */
    NPD_BYTES_MAX = 80,          /* node-problem-detector's default max_output_length */
};

typedef enum State {
    STATE_FINE,
    STATE_WARNING,
    STATE_ERROR,
    STATE_UNKNOWN,
} State;

static const struct {
    const char *nagios_word;
    int nagios_status;
    int npd_status;
} states[] = {
    [STATE_FINE] = {"OK", 0, 0},
    [STATE_WARNING] = {"WARNING", 1, 0},
    [STATE_ERROR] = {"CRITICAL", 2, 1},
    [STATE_UNKNOWN] = {"UNKNOWN", 3, 2},
};

typedef struct Check {
    State state;
    const char *text;
    size_t n_errors;
    size_t n_warnings;
} Check;

static const char *unchecked_things(Arena *arena, json_object *reply) {
    Strings things = {0};
    FOR_JSON (entry, json_member(reply, "unchecked"))
        VEC_PUSH(arena, things, json_member_text(entry.value, "what") ?: "");
    return strings_join(arena, things, ", ");
}

static Check check_of(Arena *arena, json_object *reply) {
    Check check = {0};
    FOR_JSON (finding, json_member(reply, "findings")) {
        if (json_member_is_true(finding.value, "silenced") ||
            json_member_is(finding.value, "severity", "note"))
            continue;
        ++*(json_member_is(finding.value, "severity", "error") ? &check.n_errors : &check.n_warnings);
        if (!check.text)
            check.text = arena_printf(arena, "%s: %s", json_member_text(finding.value, "code"),
                                      json_member_text(finding.value, "summary"));
    }

    const char *unchecked = unchecked_things(arena, reply);
    size_t n_alarms = check.n_errors + check.n_warnings;
    if (check.n_errors == 0 && !json_member_is_true(reply, "complete"))
        return (Check){STATE_UNKNOWN, arena_printf(arena, "could not check %s", unchecked), 0, n_alarms};
    if (n_alarms == 0)
        return (Check){STATE_FINE,
                       *unchecked ? arena_printf(arena, "no fault; not checked: %s", unchecked) : "no fault"};
    if (n_alarms > 1)
        check.text = arena_printf(arena, "%s (and %zu more)", check.text, n_alarms - 1);
    check.state = check.n_errors > 0 ? STATE_ERROR : STATE_WARNING;
    return check;
}

static Check check_without_answer(Arena *arena, const char *reason) {
    return (Check){STATE_UNKNOWN, arena_printf(arena, "could not check: %s", wire_escape(arena, reason))};
}

/* A bar would start the performance data. */
static int print_nagios(Arena *arena, Check check) {
    const char *text = text_replace(arena, terminal_escape(arena, check.text), "|", "\\x7c");
    printf("GPULIB %s - %s", states[check.state].nagios_word,
           utf8_shorten(arena, text, NAGIOS_TEXT_BYTES_MAX));
    if (check.state != STATE_UNKNOWN)
        printf(" | errors=%zu;;0;0 warnings=%zu;0;;0", check.n_errors, check.n_warnings);
    putchar('\n');
    return states[check.state].nagios_status;
}

static int show_nagios(Arena *arena, json_object *reply) {
    return print_nagios(arena, check_of(arena, reply));
}

static int show_nagios_no_answer(Arena *arena, const char *reason) {
    return print_nagios(arena, check_without_answer(arena, reason));
}

static int print_npd(Arena *arena, Check check) {
    puts(utf8_shorten(arena, terminal_escape(arena, check.text), NPD_BYTES_MAX));
    return states[check.state].npd_status;
}

static int show_npd(Arena *arena, json_object *reply) {
    return print_npd(arena, check_of(arena, reply));
}

static int show_npd_no_answer(Arena *arena, const char *reason) {
    return print_npd(arena, check_without_answer(arena, reason));
}

static int show_metrics(Arena *arena, json_object *reply) {
    json_object *snapshot = json_member(reply, "snapshot");
    printf("%s%s", metrics_of_reply(arena, reply),
           metrics_of_check_time(arena, snapshot ? json_member_integer(snapshot, "taken") : time(NULL)));
    return status_of_answer(reply);
}

static int show_no_metrics(Arena *arena, const char *reason) {
    (void)arena;
    (void)reason;
    return EXIT_NO_ANSWER;
}

static const Format formats[] = {
    {"prometheus", show_metrics, show_no_metrics},
    {"nagios", show_nagios, show_nagios_no_answer},
    {"npd", show_npd, show_npd_no_answer},
};

const Format *format_by_name(const char *name) {
    FOR_ROWS (format, formats)
        if (streq(format->name, name))
            return format;
    return NULL;
}
