/* The overview, then the findings, then what could not be checked. */
#include "show.h"

enum {
    NAME_WIDTH = 10,
};

/* The last row stands for whatever a later release may add. */
static const struct {
    const char *status;
    const char *unicode;
    const char *ascii;
    Style style;
} marks[] = {{"ok", "✓", "+", STYLE_GOOD},          {"error", "✗", "x", STYLE_BAD},
             {"absent", "·", "-", STYLE_FAINT},     {"idle", "·", "-", STYLE_PLAIN},
             {"unusable", "✗", "x", STYLE_CAUTION}, {"unknown", "?", "?", STYLE_CAUTION},
             {"warning", "!", "!", STYLE_CAUTION}};

static const char *lead_of(const Terminal *terminal, const char *status, const char *name) {
    typeof(&marks[0]) mark = marks;
    while (mark < marks + ARRAY_SIZE(marks) - 1 && !streq_ptr(status, mark->status))
        mark++;
    return arena_printf(terminal->arena, "%s %-*s",
                        styled(terminal, mark->style, glyph(terminal, mark->unicode, mark->ascii)),
                        NAME_WIDTH, name);
}

void show_needs(const Terminal *terminal, json_object *reply, int indent) {
    FOR_JSON (need, json_member(reply, "needs")) {
        if (need.next == 1)
            printf("\n%*s%s\n", indent, "", styled(terminal, STYLE_BOLD, "What it needs of a host:"));
        const char *status = json_member_is(need.value, "met", "yes")  ? "ok"
                             : json_member_is(need.value, "met", "no") ? "unusable"
                                                                       : "unknown";
        const char *name = json_member_is(need.value, "kind", "gpu")        ? "GPU"
                           : json_member_is(need.value, "kind", "gpu-code") ? "GPU code"
                           : json_member_is(need.value, "kind", "requirement")
                               ? "declared"
                               : shown_member(terminal, need.value, "kind");
        print_wrapped(terminal, indent, indent + NAME_WIDTH + 5, "%s %s", lead_of(terminal, status, name),
                      shown_member(terminal, need.value, "summary"));
    }
}

static void show_row(const Terminal *terminal, json_object *row) {
    const char *lead =
        lead_of(terminal, json_member_text(row, "status"), shown_member(terminal, row, "name"));
    int indent = NAME_WIDTH + 3;
    if (json_length(json_member(row, "details")) == 0)
        printf("%s %s\n", lead, json_member_is(row, "status", "absent") ? "none found" : "see below");
    FOR_JSON (line, json_member(row, "details"))
        print_wrapped(terminal, line.next == 1 ? 0 : indent, indent + 2, "%s%s%s", line.next == 1 ? lead : "",
                      line.next == 1 ? " " : "", shown(terminal, line.value));
}

/* The APIs that are not installed share a line. A service of an earlier release sends only areas. */
static void show_overview(const Terminal *terminal, json_object *reply) {
    Strings missing = {0};
    json_object *rows = json_member(reply, "overview") ?: json_member(reply, "areas");
    FOR_JSON (row, rows) {
        bool is_api = json_member(row.value, "api");
        if (is_api && json_member_is(row.value, "status", "absent"))
            VEC_PUSH(terminal->arena, missing, shown_member(terminal, row.value, "name"));
        else
            show_row(terminal, row.value);

        json_object *next = row.next < json_length(rows) ? json_object_array_get_idx(rows, row.next) : NULL;
        if (is_api && !json_member(next, "api") && missing.n > 0)
            print_wrapped(terminal, 0, NAME_WIDTH + 5, "%s %-*s not installed: %s",
                          styled(terminal, STYLE_FAINT, glyph(terminal, "·", "-")), NAME_WIDTH, "APIs",
                          strings_join(terminal->arena, missing, ", "));
    }
}

void show_doctor(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    show_viewpoint(terminal, reply, 0);
    if (json_member(reply, "viewpoint"))
        putchar('\n');
    show_overview(terminal, reply);
    show_needs(terminal, reply, 0);

    bool alarmed = has_alarm(reply);
    if (!alarmed && json_length(json_member(reply, "areas")) == 0)
        puts("Nothing could be checked.");
    else if (!alarmed)
        puts(arguments->blocking_only ? "\nNo blocking fault was found." : "\nNo fault was found.");
    show_findings(terminal, reply, arguments->verbose);
    show_way_to_fix(terminal, arguments, reply);
    show_coverage(terminal, reply, arguments->verbose);
}
