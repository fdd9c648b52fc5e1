/* What differs: for two sides as sentences and a table, and for more by the sides that depart. */
#include "base/escape.h"
#include "show.h"

enum {
    /* Without -v. */
    SUBJECTS_MAX = 5,
    SIDES_MAX = 6,
    CAMPS_MAX = 4,
    ODD_ONES_MAX = 40,
    GROUPS_MAX = 12,
    GROUP_LINES_MAX = 8,
    REMARKS_MAX = 4,

    SUBJECT_WIDTH_MAX = 52,
    VALUE_WIDTH_MAX = 30,
    GAP = 2,
};

static const struct {
    const char *name;
    const char *title;
} sections[] = {{"driver", "Driver"}, {"modules", "Modules"},     {"system", "System"},
                {"gpus", "GPUs"},     {"libraries", "Libraries"}, {"variables", "Variables"}};

static const struct {
    const char *value;
    const char *of_one;
    const char *of_many;
    const char *in_contrast; /* after "works on A and" */
} predicates[] = {
    {"works", "works", "work"},
    {"some-gpus", "works with only some GPUs", "work with only some GPUs", "with only some GPUs"},
    {"cpu-only", "works with only the CPU", "work with only the CPU", "with only the CPU"},
    {"no-gpu", "reaches no GPU", "reach no GPU"},
    {"fails", "does not work", "do not work", "not"},
    {"absent", "is not installed", "are not installed"},
    {"error", "has an error"},
    {"warning", "has a warning"},
};

typedef struct Printer {
    const Terminal *terminal;
    Arena *arena;
    json_object *reply;
    bool verbose;
    bool is_abridged;
} Printer;

static json_object *element_of(json_object *object, const char *key, size_t index) {
    json_object *array = json_member(object, key);
    return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

static size_t count_of(json_object *object, const char *key) {
    return json_length(json_member(object, key));
}

static size_t how_many(Printer *printer, size_t n, size_t n_max) {
    /* "And 1 more" is no shorter. */
    bool is_cut = !printer->verbose && n > n_max + 1;
    printer->is_abridged |= is_cut;
    return is_cut ? n_max : n;
}

static const char *list_of(Printer *printer, json_object *object, const char *key, size_t n_max) {
    Strings names = {0};
    FOR_JSON (name, json_member(object, key))
        VEC_PUSH(printer->arena, names, shown(printer->terminal, name.value));
    return strings_summarize(printer->arena, names, how_many(printer, names.n, n_max));
}

/* Nobody wants to read the names of a majority, and those who depart from it are in the group's heading. */
static const char *sides_of(Printer *printer, json_object *difference, json_object *camp) {
    if (!json_member_is_true(difference, "has_majority"))
        return list_of(printer, camp, "sides", SIDES_MAX / 2);
    if (camp == element_of(difference, "values", 0))
        return "most";
    return count_of(camp, "sides") == 1 ? shown(printer->terminal, element_of(camp, "sides", 0)) : "these";
}

static const char *predicate_of(const Printer *printer, json_object *camp, bool of_many) {
    FOR_ROWS (row, predicates)
        if (json_member_is(camp, "value", row->value))
            return of_many && row->of_many ? row->of_many : row->of_one;
    return shown_member(printer->terminal, camp, "value");
}

static const char *contrast_of(json_object *camp) {
    FOR_ROWS (row, predicates)
        if (json_member_is(camp, "value", row->value))
            return row->in_contrast;
    return NULL;
}

static const char *value_of(const Printer *printer, json_object *camp) {
    const char *value = shown_member(printer->terminal, camp, "value");
    return *value ? value : "empty";
}

static const char *subject_of(Printer *printer, json_object *difference) {
    size_t n = count_of(difference, "subjects");
    if (n <= 2 || printer->verbose || !json_member(difference, "kit"))
        return list_of(printer, difference, "subjects", SUBJECTS_MAX);
    printer->is_abridged = true;
    return arena_printf(printer->arena, "%s and %zu more of %s",
                        shown(printer->terminal, element_of(difference, "subjects", 0)), n - 1,
                        shown_member(printer->terminal, difference, "kit"));
}

static const char *shell_word(const Printer *printer, json_object *value) {
    const char *bytes = wire_unescape(printer->arena, json_text(value) ?: "") ?: "";
    return terminal_escape(printer->arena, shell_quote(printer->arena, bytes));
}

/* By which another command asks that side. */
static const char *options_for(const Printer *printer, json_object *name) {
    json_object *last = element_of(printer->reply, "sides", count_of(printer->reply, "sides") - 1);
    if (!json_member_is_true(last, "this_host") || !json_member_is(last, "name", json_text(name) ?: ""))
        return arena_printf(printer->arena, " --from %s", shell_word(printer, name));
    const char *options = "";
    FOR_JSON (word, json_member(last, "options"))
        options = arena_printf(printer->arena, "%s %s", options, shell_word(printer, word.value));
    return options;
}

static void show_way_to_repair(const Printer *printer, json_object *camp, int indent) {
    json_object *query = json_member(json_member(camp, "cause"), "query");
    const char *from = options_for(printer, element_of(camp, "sides", 0));
    const char *command = !query ? arena_printf(printer->arena, "doctor%s", from)
                          : starts_with(json_text(query) ?: "", "-")
                              ? arena_printf(printer->arena, "why%s -- %s", from, shell_word(printer, query))
                              : arena_printf(printer->arena, "why %s%s", shell_word(printer, query), from);
    printf("%*s%s gpulibctl %s\n", indent, "", styled(printer->terminal, STYLE_FAINT, "More:"), command);
}

static void show_cause(const Printer *printer, json_object *camp, const char *lead, int indent) {
    const Terminal *terminal = printer->terminal;
    json_object *cause = json_member(camp, "cause");
    if (!cause)
        return;
    print_wrapped(terminal, indent, indent, "%s%s %s", lead, shown_member(terminal, cause, "summary"),
                  styled(terminal, STYLE_FAINT,
                         arena_printf(printer->arena, "[%s]", shown_member(terminal, cause, "code"))));
    if (count_of(camp, "sides") > 0 && (printer->verbose || count_of(printer->reply, "sides") == 2))
        show_way_to_repair(printer, camp, indent);
}

typedef VEC(json_object *) Objects;

static unsigned place_in_sentence(json_object *camp) {
    return json_member_is(camp, "value", "works") ? 0 : !json_member(camp, "cause") ? 1 : 2;
}

/* A sentence starts where it works, and ends in "because". */
static Objects camps_of(Printer *printer, json_object *difference) {
    Objects camps = {0};
    for (unsigned place = 0; place <= 2; place++)
        FOR_JSON (camp, json_member(difference, "values"))
            if (place_in_sentence(camp.value) == place)
                VEC_PUSH(printer->arena, camps, camp.value);
    camps.n = how_many(printer, camps.n, CAMPS_MAX);
    return camps;
}

static const char *with_the_rest(const Printer *printer, json_object *difference, Strings clauses) {
    size_t n_left = count_of(difference, "values") - clauses.n;
    if (n_left > 0)
        VEC_PUSH(printer->arena, clauses, arena_printf(printer->arena, "and %zu more ways", n_left));
    return strings_join(printer->arena, clauses, "; ");
}

static const char *verdict_words(Printer *printer, json_object *difference, Objects camps) {
    Arena *arena = printer->arena;
    bool of_many = count_of(difference, "subjects") > 1;
    json_object *first = element_of(difference, "values", 0);
    json_object *second = element_of(difference, "values", 1);
    if (camps.n == 2 && json_member_is(first, "value", json_member_text(second, "value") ?: ""))
        return arena_printf(arena, "%s, for one reason on %s and for another on %s",
                            predicate_of(printer, first, of_many), sides_of(printer, difference, first),
                            sides_of(printer, difference, second));
    Strings clauses = {0};
    FOR_EACH (camp, camps) {
        const char *contrast =
            camps.n == 2 && json_member_is(camps.items[0], "value", "works") ? contrast_of(camp) : NULL;
        VEC_PUSH(arena, clauses,
                 arena_printf(arena, "%s on %s", contrast ?: predicate_of(printer, camp, of_many),
                              sides_of(printer, difference, camp)));
    }
    return camps.n == 2 ? strings_join(arena, clauses, " and ") : with_the_rest(printer, difference, clauses);
}

static void show_verdict(Printer *printer, json_object *difference, int indent) {
    Arena *arena = printer->arena;
    Objects camps = camps_of(printer, difference);
    size_t n_causes = 0;
    FOR_EACH (camp, camps)
        n_causes += json_member(camp, "cause") != NULL;
    bool is_because = n_causes == 1 && camps.n == count_of(difference, "values");
    print_wrapped(printer->terminal, indent, indent + 2, "%s %s %s%s",
                  styled(printer->terminal, STYLE_BAD, glyph(printer->terminal, "✗", "x")),
                  subject_of(printer, difference), verdict_words(printer, difference, camps),
                  is_because ? ", because:" : ".");
    FOR_EACH (camp, camps)
        show_cause(printer, camp,
                   is_because ? "" : arena_printf(arena, "On %s: ", sides_of(printer, difference, camp)),
                   indent + 4);
}

static void show_finding(Printer *printer, json_object *difference, int indent) {
    const Terminal *terminal = printer->terminal;
    FOR_JSON (camp, json_member(difference, "values")) {
        if (json_member_is_true(camp.value, "absent"))
            continue;
        json_object *other = element_of(difference, "values", camp.next == 1);
        bool is_error = json_member_is(camp.value, "value", "error");
        print_wrapped(
            terminal, indent, indent + 2, "%s doctor %s on %s%s:",
            is_error ? styled(terminal, STYLE_BAD, glyph(terminal, "✗", "x"))
                     : styled(terminal, STYLE_CAUTION, "!"),
            predicate_of(printer, camp.value, false), sides_of(printer, difference, camp.value),
            json_member_is_true(other, "absent")
                ? arena_printf(printer->arena, " and not on %s", sides_of(printer, difference, other))
                : "");
        show_cause(printer, camp.value, "", indent + 4);
    }
}

/* False if it is neither a verdict nor a finding. */
static bool show_as_sentence(Printer *printer, json_object *difference, int indent) {
    if (json_member_is(difference, "section", "verdicts") && count_of(difference, "values") > 0)
        show_verdict(printer, difference, indent);
    else if (json_member_is(difference, "section", "findings"))
        show_finding(printer, difference, indent);
    else
        return false;
    return true;
}

typedef struct TableRow {
    const char *cells[3];
} TableRow;

/* A cell that is too wide for its column has a line to itself. */
static void show_table_row(const TableRow *row, const size_t widths[2]) {
    size_t column = 0;
    size_t start = 0;
    for (size_t i = 0; i < ARRAY_SIZE(row->cells); i++) {
        if (i > 0 && column + GAP > start) {
            putchar('\n');
            column = 0;
        }
        printf("%*s%s", (int)(start - column), "", row->cells[i]);
        column = start + text_width(row->cells[i]);
        start += i < 2 ? widths[i] + GAP : 0;
    }
    putchar('\n');
}

static void show_table(Printer *printer) {
    const Terminal *terminal = printer->terminal;
    Arena *arena = printer->arena;
    VEC(TableRow) rows = {0};
    FOR_ROWS (section, sections) {
        size_t n_before = rows.n;
        FOR_JSON (difference, json_member(printer->reply, "differences")) {
            if (!json_member_is(difference.value, "section", section->name))
                continue;
            if (rows.n == n_before)
                VEC_PUSH(arena, rows, (TableRow){{styled(terminal, STYLE_BOLD, section->title), "", ""}});
            VEC_PUSH(arena, rows,
                     (TableRow){{arena_printf(arena, "  %s", subject_of(printer, difference.value)),
                                 value_of(printer, element_of(difference.value, "values", 0)),
                                 value_of(printer, element_of(difference.value, "values", 1))}});
        }
    }
    for (size_t i = 0; i < 2 && rows.n > 0; i++)
        rows.items[0].cells[i + 1] = styled(
            terminal, STYLE_BOLD, shown_member(terminal, element_of(printer->reply, "sides", i), "name"));

    size_t widths[2] = {0};
    FOR_EACH (row, rows)
        for (size_t i = 0; i < 2; i++)
            if (text_width(row.cells[i]) <= (i == 0 ? SUBJECT_WIDTH_MAX : VALUE_WIDTH_MAX))
                widths[i] = MAX(widths[i], text_width(row.cells[i]));
    FOR_EACH (row, rows)
        if (*row.cells[1])
            show_table_row(&row, widths);
        else
            puts(row.cells[0]);
}

static void show_pair(Printer *printer) {
    size_t n_sentences = 0;
    FOR_JSON (difference, json_member(printer->reply, "differences"))
        n_sentences += show_as_sentence(printer, difference.value, 0);
    if (n_sentences == 0)
        puts("No verdict differs.");
    if (n_sentences < count_of(printer->reply, "differences"))
        putchar('\n');
    show_table(printer);
}

static void show_departure(Printer *printer, json_object *difference) {
    Arena *arena = printer->arena;
    if (show_as_sentence(printer, difference, 2))
        return;
    json_object *usual = element_of(difference, "values", 0);
    const char *values =
        arena_printf(arena, "%s (most: %s)", value_of(printer, element_of(difference, "values", 1)),
                     value_of(printer, usual));
    if (!json_member_is_true(difference, "has_majority")) {
        Objects camps = camps_of(printer, difference);
        Strings clauses = {0};
        FOR_EACH (camp, camps)
            VEC_PUSH(arena, clauses,
                     arena_printf(arena, "%s on %s", value_of(printer, camp),
                                  sides_of(printer, difference, camp)));
        values = with_the_rest(printer, difference, clauses);
    }
    print_wrapped(printer->terminal, 2, 6, "%s: %s", subject_of(printer, difference), values);
}

static void show_group(Printer *printer, json_object *group) {
    const Terminal *terminal = printer->terminal;
    putchar('\n');
    print_wrapped(
        terminal, 0, 0, "%s",
        styled(terminal, STYLE_BOLD,
               count_of(group, "sides") > 0 ? list_of(printer, group, "sides", SIDES_MAX) : "No majority"));
    size_t n = count_of(group, "differences");
    size_t n_shown = how_many(printer, n, GROUP_LINES_MAX);
    for (size_t i = 0; i < n_shown; i++)
        show_departure(printer,
                       element_of(printer->reply, "differences",
                                  (size_t)json_object_get_int64(element_of(group, "differences", i))));
    if (n_shown < n)
        printf("  and %zu more differences\n", n - n_shown);
}

static void show_odd_ones(Printer *printer) {
    json_object *reply = printer->reply;
    size_t n_odd = count_of(reply, "odd_ones");
    if (n_odd > 0)
        print_wrapped(printer->terminal, 0, 2, "%zu of %zu depart%s from the majority: %s", n_odd,
                      count_of(reply, "sides"), n_odd == 1 ? "s" : "",
                      list_of(printer, reply, "odd_ones", ODD_ONES_MAX));
    else
        printf("The %zu differ, and none is the odd one out.\n", count_of(reply, "sides"));

    size_t n = count_of(reply, "groups");
    size_t n_shown = how_many(printer, n, GROUPS_MAX);
    size_t n_left = 0;
    FOR_JSON (group, json_member(reply, "groups")) {
        /* What has no majority concerns all. */
        if (group.next <= n_shown || count_of(group.value, "sides") == 0)
            show_group(printer, group.value);
        else
            n_left++;
    }
    if (n_left > 0)
        printf("\nAnd %zu more group%s.\n", n_left, n_left == 1 ? "" : "s");
}

static void show_viewpoints(Printer *printer) {
    if (count_of(printer->reply, "viewpoints") < 2)
        return;
    Strings clauses = {0};
    size_t n_shown = how_many(printer, count_of(printer->reply, "viewpoints"), REMARKS_MAX);
    for (size_t i = 0; i < n_shown; i++) {
        json_object *entry = element_of(printer->reply, "viewpoints", i);
        VEC_PUSH(printer->arena, clauses,
                 arena_printf(printer->arena, "%s as %s", list_of(printer, entry, "sides", SIDES_MAX / 2),
                              shown_member(printer->terminal, entry, "viewpoint")));
    }
    print_wrapped(printer->terminal, 0, 2, "The points of view differ: %s.",
                  strings_join(printer->arena, clauses, "; "));
    putchar('\n');
}

static const char *remark_sides(Printer *printer, json_object *remark) {
    size_t n = count_of(remark, "sides");
    if (n < count_of(printer->reply, "sides"))
        return list_of(printer, remark, "sides", SIDES_MAX / 2);
    return n == 2 ? "both" : "all";
}

static void show_remarks(Printer *printer, Strings remarks) {
    size_t n_shown = how_many(printer, remarks.n, REMARKS_MAX);
    for (size_t i = 0; i < n_shown; i++)
        print_wrapped(printer->terminal, 0, 2, "%s %s", styled(printer->terminal, STYLE_CAUTION, "?"),
                      remarks.items[i]);
    if (n_shown < remarks.n)
        printf("  and %zu more\n", remarks.n - n_shown);
}

static const char *gap_words(Printer *printer, json_object *gap) {
    const Terminal *terminal = printer->terminal;
    json_object *finding = json_member(gap, "finding");
    json_object *cause = json_member(finding, "cause");
    if (!finding)
        return arena_printf(printer->arena, "Unknown on %s (%s): %s", remark_sides(printer, gap),
                            shown_member(terminal, gap, "section"),
                            list_of(printer, gap, "subjects", SUBJECTS_MAX));
    return arena_printf(printer->arena, "doctor %s on %s that is unknown on %s: %s [%s]",
                        predicate_of(printer, finding, false), remark_sides(printer, finding),
                        remark_sides(printer, gap), shown_member(terminal, cause, "summary"),
                        shown_member(terminal, cause, "code"));
}

static void show_unknown(Printer *printer) {
    const Terminal *terminal = printer->terminal;
    Arena *arena = printer->arena;
    Strings unknown = {0};
    FOR_JSON (gap, json_member(printer->reply, "unknown"))
        VEC_PUSH(arena, unknown, gap_words(printer, gap.value));
    Strings unchecked = {0};
    FOR_JSON (entry, json_member(printer->reply, "unchecked"))
        if (printer->verbose || !json_member_is_true(entry.value, "minor"))
            VEC_PUSH(arena, unchecked,
                     arena_printf(arena, "Not checked on %s: %s: %s", remark_sides(printer, entry.value),
                                  shown_member(terminal, entry.value, "what"),
                                  shown_member(terminal, entry.value, "reason")));
    if (json_member_is_true(printer->reply, "cut_short"))
        VEC_INSERT(arena, unknown, 0, "They have more THINGs or differences than gpulib compares at once.");
    if (unknown.n + unchecked.n > 0)
        putchar('\n');
    show_remarks(printer, unknown);
    show_remarks(printer, unchecked);
}

void show_diff(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    Printer printer = {terminal, terminal->arena, reply, arguments->verbose};
    size_t n_sides = count_of(reply, "sides");
    if (n_sides < 2)
        return;

    show_viewpoints(&printer);
    if (count_of(reply, "differences") == 0)
        printf("No difference that matters%s%s.\n",
               n_sides > 2 ? arena_printf(printer.arena, " among %zu", n_sides) : "",
               count_of(reply, "unknown") > 0 || json_member_is_true(reply, "cut_short")
                   ? ", as far as is known"
                   : "");
    else if (n_sides == 2)
        show_pair(&printer);
    else
        show_odd_ones(&printer);
    show_unknown(&printer);
    if (printer.is_abridged)
        puts(styled(terminal, STYLE_FAINT, "\n-v shows all."));
}
