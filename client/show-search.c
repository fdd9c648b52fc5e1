/* Where the loader looked, and the tree of what it loaded. */
#include "show.h"

enum {
    SOURCE_WIDTH = 17,
    OUTCOME_WIDTH = 19,
};

static const char *outcome_words(const Terminal *terminal, json_object *step) {
    return strings_join(terminal->arena,
                        text_words(terminal->arena, shown_member(terminal, step, "outcome"), "-"), " ");
}

static bool is_searched(json_object *steps) {
    FOR_JSON (step, steps)
        if (json_member_is(step.value, "source", "path") ||
            json_member_is(step.value, "source", "already loaded"))
            return false;
    return json_length(steps) > 0;
}

typedef struct Run {
    const char *source;
    size_t n;
    const char *remark; /* the last outcome that is more than an absence */
} Run;

static const char *run_words(const Terminal *terminal, Run run) {
    const char *remark = run.remark ? arena_printf(terminal->arena, " (%s)", run.remark) : "";
    if (streq(run.source, "system directory"))
        return arena_printf(terminal->arena, "%zu system director%s%s", run.n, run.n == 1 ? "y" : "ies",
                            remark);
    return arena_printf(terminal->arena, "%s%s", run.source, remark);
}

void show_search_briefly(const Terminal *terminal, json_object *steps) {
    if (!is_searched(steps))
        return;

    VEC(Run) runs = {0};
    bool passed_variable = false;
    FOR_JSON (step, steps) {
        const char *source = shown_member(terminal, step.value, "source");
        if (!passed_variable && matches_any(source, STRINGS("RUNPATH", "ld.so.cache", "system directory")))
            VEC_PUSH(terminal->arena, runs, (Run){"LD_LIBRARY_PATH", 0, "not set"});
        passed_variable |= !streq(source, "RPATH");
        if (runs.n == 0 || !streq(VEC_LAST(runs).source, source))
            VEC_PUSH(terminal->arena, runs, (Run){.source = source});
        VEC_LAST(runs).n++;
        if (!json_member_is(step.value, "outcome", "absent") &&
            !json_member_is(step.value, "outcome", "not-listed"))
            VEC_LAST(runs).remark = outcome_words(terminal, step.value);
    }

    Strings parts = {0};
    FOR_EACH (run, runs)
        VEC_PUSH(terminal->arena, parts, run_words(terminal, run));
    putchar('\n');
    print_wrapped(terminal, 2, 4, "Searched (-v for more): %s",
                  strings_join(terminal->arena, parts, glyph(terminal, " → ", " -> ")));
}

void show_search(const Terminal *terminal, json_object *steps) {
    if (!is_searched(steps))
        return;
    printf("\n  %s\n", styled(terminal, STYLE_BOLD, "Search:"));
    FOR_JSON (step, steps)
        printf("    %-*s %-*s %s\n", SOURCE_WIDTH, shown_member(terminal, step.value, "source"),
               OUTCOME_WIDTH, outcome_words(terminal, step.value),
               shown_member(terminal, step.value, "path"));
}

typedef struct Branch {
    json_object *dependency;
    const char *parent;
    bool opened_later;
    bool drawn;
} Branch;

typedef VEC(Branch) Branches;

static void show_branch(const Terminal *terminal, const Branch *branch, const char *lead) {
    const char *path = shown_member(terminal, branch->dependency, "path");
    const char *source = shown_member(terminal, branch->dependency, "source");
    const char *remarks =
        arena_printf(terminal->arena, "%s%s%s", source, *source && branch->opened_later ? ", " : "",
                     branch->opened_later ? "opened later" : "");
    printf("%s%s  %s%s\n", lead, shown_member(terminal, branch->dependency, "name"),
           *path ? path : styled(terminal, STYLE_BAD, "does not load"),
           *remarks ? styled(terminal, STYLE_FAINT, arena_printf(terminal->arena, "  (%s)", remarks)) : "");
}

static Branch *next_child(Branches branches, const char *parent) {
    for (size_t i = 0; i < branches.n; i++)
        if (!branches.items[i].drawn && (!parent || streq(branches.items[i].parent, parent)))
            return &branches.items[i];
    return NULL;
}

/* A NULL parent takes all that are left, such as the needs of a library that the program had loaded already.
 */
static void show_children(const Terminal *terminal, Branches branches, const char *parent,
                          const char *indent) {
    for (Branch *branch; (branch = next_child(branches, parent));) {
        branch->drawn = true;
        bool last = !next_child(branches, parent ? parent : branch->parent);
        show_branch(terminal, branch,
                    arena_printf(terminal->arena, "%s%s", indent,
                                 last ? glyph(terminal, "└─ ", "`- ") : glyph(terminal, "├─ ", "|- ")));
        const char *path = json_member_text(branch->dependency, "path");
        if (path)
            show_children(
                terminal, branches, path,
                arena_printf(terminal->arena, "%s%s", indent, last ? "   " : glyph(terminal, "│  ", "|  ")));
    }
}

void show_dependencies(const Terminal *terminal, json_object *reply) {
    Branches branches = {0};
    FOR_STRINGS (key, STRINGS("dependencies", "opened_later")) {
        FOR_JSON (entry, json_member(reply, key)) {
            const char *parent = json_member_text(entry.value, "parent");
            VEC_PUSH(terminal->arena, branches,
                     (Branch){entry.value, parent ? parent : "", streq(key, "opened_later"), false});
        }
    }
    if (branches.n == 0)
        return;
    printf("\n  %s\n    %s\n",
           styled(terminal, STYLE_BOLD, "Dependencies, each under the first file that needs it:"),
           shown_member(terminal, reply, "path"));
    show_children(terminal, branches, NULL, "    ");
}
