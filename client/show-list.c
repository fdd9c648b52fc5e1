/* The table of libraries. */
#include "base/escape.h"
#include "show.h"

static const struct {
    const char *title;
    const char *key; /* NULL for the status */
} columns[] = {{"NAME", "name"},       {"VERSION", "version"}, {"ARCH", "architecture"},
               {"PACKAGE", "package"}, {"STATUS", NULL},       {"PATH", "path"}};

enum {
    N_COLUMNS = ARRAY_SIZE(columns),
    PATH_COLUMN = N_COLUMNS - 1,
    GAP = 2,
};

typedef struct Row {
    const char *cells[N_COLUMNS];
} Row;

static const char *status_of(const Terminal *terminal, json_object *library) {
    const char *problem = shown_member(terminal, library, "problem");
    bool wins = json_member_is_true(library, "wins");
    if (*problem && wins)
        return styled(terminal, STYLE_BAD, arena_printf(terminal->arena, "wins, %s", problem));
    if (*problem)
        return styled(terminal, STYLE_CAUTION, problem);
    if (wins)
        return styled(terminal, STYLE_GOOD, "wins");
    if (json_member(library, "environment"))
        return "environment's";
    return json_member_is_true(library, "plugin") ? "plug-in" : "not used";
}

static Row row_of(const Terminal *terminal, json_object *library) {
    Row row;
    for (size_t i = 0; i < N_COLUMNS; i++) {
        const char *cell =
            columns[i].key ? shown_member(terminal, library, columns[i].key) : status_of(terminal, library);
        row.cells[i] = *cell ? cell : "-";
    }
    return row;
}

static void show_row(const Row *row, const size_t *widths, bool path_apart) {
    for (size_t i = 0; i < PATH_COLUMN; i++) {
        bool ends_line = path_apart && i == PATH_COLUMN - 1;
        printf("%s%*s", row->cells[i], ends_line ? 0 : (int)(widths[i] + GAP - text_width(row->cells[i])),
               "");
    }
    printf("%s%s\n", path_apart ? "\n    " : "", row->cells[PATH_COLUMN]);
}

static void show_libraries(Terminal *terminal, const Arguments *arguments, json_object *libraries) {
    if (json_length(libraries) == 0) {
        if (arguments->operand)
            printf("No GPU library here matches '%s'.\n",
                   terminal_escape(terminal->arena, arguments->operand));
        else
            puts("No GPU library was found here.");
        return;
    }

    VEC(Row) rows = {0};
    VEC_PUSH(terminal->arena, rows, (Row){0});
    for (size_t i = 0; i < N_COLUMNS; i++)
        rows.items[0].cells[i] = styled(terminal, STYLE_BOLD, columns[i].title);
    FOR_JSON (library, libraries)
        VEC_PUSH(terminal->arena, rows, row_of(terminal, library.value));

    size_t widths[N_COLUMNS] = {0};
    size_t total = (size_t)GAP * PATH_COLUMN;
    for (size_t i = 0; i < N_COLUMNS; i++) {
        FOR_EACH (row, rows)
            widths[i] = MAX(widths[i], text_width(row.cells[i]));
        total += widths[i];
    }
    /* A pipe gets one line for each library, however long. */
    bool path_apart = total > terminal->width && isatty(STDOUT_FILENO);
    FOR_EACH (row, rows)
        show_row(&row, widths, path_apart);
}

void show_list(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    if (json_member_is_true(reply, "nothing_checked"))
        puts("Nothing could be checked.");
    else
        show_libraries(terminal, arguments, json_member(reply, "libraries"));
    show_coverage(terminal, reply, arguments->verbose);
}
