/* A line for each area, then the findings, then what could not be checked. */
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
} marks[] = {{"ok", "✓", "+", STYLE_GOOD},
             {"error", "✗", "x", STYLE_BAD},
             {"absent", "·", "-", STYLE_FAINT},
             {"warning", "!", "!", STYLE_CAUTION}};

static void show_area(const Terminal *terminal, json_object *area) {
    typeof(&marks[0]) mark = marks;
    while (mark < marks + ARRAY_SIZE(marks) - 1 && !json_member_is(area, "status", mark->status))
        mark++;

    const char *lead =
        arena_printf(terminal->arena, "%s %-*s",
                     styled(terminal, mark->style, glyph(terminal, mark->unicode, mark->ascii)), NAME_WIDTH,
                     shown_member(terminal, area, "name"));
    int indent = NAME_WIDTH + 3;
    if (json_length(json_member(area, "details")) == 0)
        printf("%s %s\n", lead, json_member_is(area, "status", "absent") ? "none found" : "see below");
    FOR_JSON (line, json_member(area, "details"))
        print_wrapped(terminal, line.next == 1 ? 0 : indent, indent + 2, "%s%s%s", line.next == 1 ? lead : "",
                      line.next == 1 ? " " : "", shown(terminal, line.value));
}

void show_doctor(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    show_viewpoint(terminal, reply, 0);
    if (json_member(reply, "viewpoint"))
        putchar('\n');
    FOR_JSON (area, json_member(reply, "areas"))
        show_area(terminal, area.value);

    bool alarmed = false;
    FOR_JSON (finding, json_member(reply, "findings"))
        alarmed |= !json_member_is(finding.value, "severity", "note");
    if (!alarmed && json_length(json_member(reply, "areas")) == 0)
        puts("Nothing could be checked.");
    else if (!alarmed)
        puts(arguments->blocking_only ? "\nNo blocking fault was found." : "\nNo fault was found.");
    show_findings(terminal, reply, arguments->verbose);
    show_coverage(terminal, reply);
}
