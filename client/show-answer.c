/* A verdict with its findings: the cause and the fix first, the details last. */
#include "show.h"

enum {
    HEADLINE_WIDTH_MAX = 90,
    COMMAND_INDENT = 6,
};

typedef struct Mark {
    const char *key;
    const char *unicode;
    const char *ascii;
    Style style;
    const char *words;
} Mark;

/* In each, the last row stands for whatever a later release may add. */
static const Mark verdicts[] = {
    {"loads", "✓", "OK:", STYLE_GOOD, "loads"},
    {"fails", "✗", "ERROR:", STYLE_BAD, "does not load"},
    {"unusable", "✗", "ERROR:", STYLE_BAD, "loads, but cannot do its job"},
    {"unknown", "?", "?", STYLE_CAUTION, "could not be judged"},
};

static const Mark severities[] = {
    {"error", "✗", "ERROR:", STYLE_BAD, "Another fault"},
    {"warning", "!", "!", STYLE_CAUTION, "Warning"},
    {"note", "·", "-", STYLE_BOLD, "Note"},
};

static const Mark *find_mark(const Mark *marks, size_t n, const char *key) {
    while (n > 1 && !streq_ptr(marks->key, key)) {
        marks++;
        n--;
    }
    return marks;
}

static void show_headline(const Terminal *terminal, const Mark *mark, const char *text,
                          json_object *finding) {
    const char *line = arena_printf(
        terminal->arena, "%s %s", styled(terminal, mark->style, glyph(terminal, mark->unicode, mark->ascii)),
        styled(terminal, STYLE_BOLD, text));
    const char *code =
        finding ? arena_printf(terminal->arena, "[%s]", shown_member(terminal, finding, "code")) : NULL;
    size_t width = MIN(terminal->width, HEADLINE_WIDTH_MAX);
    size_t used = text_width(line) + (code ? text_width(code) : 0);

    if (code && used + 2 <= width)
        printf("%s%*s%s\n", line, (int)(width - used), "", styled(terminal, STYLE_FAINT, code));
    else
        print_wrapped(terminal, 0, 2, "%s%s%s", line, code ? " " : "",
                      code ? styled(terminal, STYLE_FAINT, code) : "");
}

/* The line was written for a root shell. sudo covers one simple command, so find each that needs it. */
static const char *with_sudo(const Terminal *terminal, const char *command, json_object *action) {
    if (json_member_is(action, "kind", "write-file")) {
        const char *tee = NULL;
        bool quoted = false;
        for (const char *at = command; *at && !tee; at += !quoted && at[0] == '\\' && at[1] ? 2 : 1) {
            quoted ^= *at == '\'';
            tee = quoted ? NULL : starts_with(at, "| ");
        }
        if (tee)
            return arena_printf(terminal->arena, "%.*ssudo %s", (int)(tee - command), command, tee);
    }
    return arena_printf(terminal->arena, "sudo %s", command);
}

static bool is_for_target(json_object *hint) {
    return json_member_is(hint, "run_in", "target");
}

static const char *place_of(json_object *hint) {
    if (!is_for_target(hint))
        return "";
    return json_member_is_true(hint, "needs_root") ? ", as root inside the examined system"
                                                   : ", inside the examined system";
}

static void show_commands(const Terminal *terminal, json_object *hint) {
    bool sudo = json_member_is_true(hint, "needs_root") && geteuid() != 0 && !is_for_target(hint);
    json_object *actions = json_member(hint, "actions");
    FOR_JSON (entry, json_member(hint, "commands")) {
        json_object *action =
            entry.next <= json_length(actions) ? json_object_array_get_idx(actions, entry.next - 1) : NULL;
        const char *command = shown(terminal, entry.value);
        printf("%*s%s\n", COMMAND_INDENT, "", sudo ? with_sudo(terminal, command, action) : command);
    }
}

static void show_hints(const Terminal *terminal, json_object *hints) {
    bool only_root_so_far = true;
    FOR_JSON (hint, hints) {
        bool needs_root = json_member_is_true(hint.value, "needs_root");
        bool has_commands = json_length(json_member(hint.value, "commands")) > 0;
        const char *label = "Or";
        if (hint.next == 1)
            label = "Fix";
        else if (needs_root && !only_root_so_far && !is_for_target(hint.value))
            label = "Or, as root";
        else if (!needs_root && only_root_so_far && has_commands)
            label = "Without root";
        only_root_so_far &= needs_root;

        print_wrapped(terminal, 2, 4, "%s%s%s: %s", styled(terminal, STYLE_BOLD, label),
                      json_member_is_true(hint.value, "verified") ? " (checked by simulation)" : "",
                      has_commands ? place_of(hint.value) : "",
                      shown_member(terminal, hint.value, "summary"));
        show_commands(terminal, hint.value);
    }
}

static Strings shown_strings(const Terminal *terminal, json_object *array) {
    Strings strings = {0};
    FOR_JSON (string, array)
        VEC_PUSH(terminal->arena, strings, shown(terminal, string.value));
    return strings;
}

static void show_finding(const Terminal *terminal, json_object *finding, bool verbose) {
    print_wrapped(terminal, 2, 2, "%s", shown_member(terminal, finding, "summary"));
    if (json_member_is(finding, "severity", "note") && !verbose)
        return;

    FOR_JSON (line, json_member(finding, "evidence"))
        print_wrapped(terminal, 2, 2, "%s", shown(terminal, line.value));
    Strings chain = shown_strings(terminal, json_member(finding, "needed_by"));
    if (chain.n > 0)
        print_wrapped(terminal, 2, 4, "Needed by %s.",
                      strings_join(terminal->arena, chain, ", which is needed by "));
    putchar('\n');
    show_hints(terminal, json_member(finding, "hints"));
}

void show_findings(const Terminal *terminal, json_object *reply, bool verbose) {
    FOR_JSON (finding, json_member(reply, "findings")) {
        const Mark *severity =
            find_mark(severities, ARRAY_SIZE(severities), json_member_text(finding.value, "severity"));
        putchar('\n');
        show_headline(terminal, severity, severity == severities ? "Fault" : severity->words, finding.value);
        show_finding(terminal, finding.value, verbose);
    }
}

void show_viewpoint(const Terminal *terminal, json_object *reply, int indent) {
    FOR_JSON (line, json_member(reply, "viewpoint"))
        print_wrapped(terminal, indent, indent + 2, "%s", shown(terminal, line.value));
}

void show_coverage(const Terminal *terminal, json_object *reply) {
    Strings checked = shown_strings(terminal, json_member(reply, "checked"));
    json_object *unchecked = json_member(reply, "unchecked");
    if (checked.n > 0 || json_length(unchecked) > 0)
        putchar('\n');
    if (checked.n > 0)
        print_wrapped(terminal, 2, 4, "Checked: %s.", strings_join(terminal->arena, checked, "; "));
    FOR_JSON (entry, unchecked)
        print_wrapped(terminal, 2, 4, "Not checked: %s (%s).", shown_member(terminal, entry.value, "what"),
                      shown_member(terminal, entry.value, "reason"));
}

static void show_path(const Terminal *terminal, json_object *reply) {
    const char *path = shown_member(terminal, reply, "path");
    const char *real_path = shown_member(terminal, reply, "real_path");
    if (*path && !streq(path, real_path))
        print_wrapped(terminal, 2, 4, "%s %s %s", path, glyph(terminal, "→", "->"), real_path);
    else if (*path && !streq(path, shown_member(terminal, reply, "query")))
        print_wrapped(terminal, 2, 4, "%s", path);
}

static void show_details(const Terminal *terminal, const Arguments *arguments, json_object *reply,
                         json_object *cause) {
    json_object *steps = json_member(cause, "search");
    if (json_length(steps) == 0 && arguments->verbose)
        steps = json_member(reply, "search");

    if (arguments->verbose) {
        show_search(terminal, steps);
        show_dependencies(terminal, reply);
    } else if (cause) {
        show_search_briefly(terminal, steps);
    } else if (json_member_is(reply, "verdict", "loads") && !arguments->program &&
               !json_member(reply, "viewpoint") && !strchr(arguments->operand, '/')) {
        print_wrapped(
            terminal, 2, 4,
            "A program can have a search path of its own. If one still fails: gpulibctl run -- COMMAND");
    }
}

void show_answer(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *findings = json_member(reply, "findings");
    json_object *first = json_length(findings) > 0 ? json_object_array_get_idx(findings, 0) : NULL;
    json_object *cause = json_member_is(first, "severity", "error") ? first : NULL;
    const Mark *verdict = find_mark(verdicts, ARRAY_SIZE(verdicts), json_member_text(reply, "verdict"));

    show_headline(
        terminal, verdict,
        arena_printf(terminal->arena, "%s %s", shown_member(terminal, reply, "query"), verdict->words),
        cause);
    if (!cause)
        show_path(terminal, reply);
    show_viewpoint(terminal, reply, 2);
    FOR_JSON (finding, findings) {
        const Mark *severity =
            find_mark(severities, ARRAY_SIZE(severities), json_member_text(finding.value, "severity"));
        putchar('\n');
        if (finding.value != cause)
            show_headline(terminal, severity, severity->words, finding.value);
        show_finding(terminal, finding.value, arguments->verbose);
    }
    if (!cause || arguments->verbose || json_member_is(reply, "verdict", "fails"))
        show_coverage(terminal, reply);
    show_details(terminal, arguments, reply, cause);
}
