/* A verdict with its findings: the cause and the fix first, the details last. */
#include "abridge.h"
#include "answer/apis.h"
#include "base/escape.h"
#include "fix/command-lines.h"
#include "fix/demands.h"
#include "show.h"

enum {
    HEADLINE_WIDTH_MAX = 90,
    POINTER_WIDTH_MAX = 78,
    GPUS_NAMED_MAX = 2,
    SOURCE_WIDTH = 17,
    OUTCOME_WIDTH = 19,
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

static const Mark api_verdicts[] = {
    {"loads", "✓", "OK:", STYLE_GOOD, "works"},
    {"fails", "✗", "ERROR:", STYLE_BAD, "does not work"},
    {"unusable", "✗", "ERROR:", STYLE_BAD, "cannot use the GPU"},
    {"unknown", "?", "?", STYLE_CAUTION, "could not be judged"},
};

/* Of a bare word, which need not be a library's name. */
static const Mark absent_verdict = {"fails", "✗", "ERROR:", STYLE_BAD, "is not found"};

static const Mark cpu_only_verdict = {"loads", "·", "-", STYLE_BOLD, "works, on the CPU only"};

static const Mark hindered_verdict = {"loads", "!", "!", STYLE_CAUTION,
                                      "loads, but not all of it works on the GPU"};

static const Mark unseen_verdict = {"loads", "?", "?", STYLE_CAUTION,
                                    "loads; whether it reaches a GPU could not be judged"};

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

static bool is_for_target(json_object *hint) {
    return json_member_is(hint, "run_in", "target");
}

static const char *place_of(json_object *hint) {
    if (json_member(hint, "dockerfile"))
        return ", in its Dockerfile";
    if (!is_for_target(hint))
        return "";
    return json_member_is_true(hint, "needs_root") ? ", as root inside the examined system"
                                                   : ", inside the examined system";
}

static void show_commands(const Terminal *terminal, json_object *hint) {
    bool sudo = json_member_is_true(hint, "needs_root") && !terminal->is_for_root && !is_for_target(hint);
    FOR_JSON (command,
              json_member(hint, "dockerfile") ?: json_member(hint, sudo ? "sudo_commands" : "commands"))
        printf("%*s%s\n", COMMAND_INDENT, "", shown(terminal, command.value));
}

static bool only_looks(json_object *hint) {
    FOR_JSON (action, json_member(hint, "actions"))
        if (!json_member_is_true(action.value, "looks_only"))
            return false;
    return json_length(json_member(hint, "actions")) > 0;
}

static void show_hints(const Terminal *terminal, json_object *hints) {
    bool only_root_so_far = true;
    size_t n_fixes = 0;
    FOR_JSON (hint, hints) {
        bool needs_root = json_member_is_true(hint.value, "needs_root");
        bool has_commands = json_length(json_member(hint.value, "commands")) > 0;
        const char *label = "Or";
        if (only_looks(hint.value))
            label = "Check";
        else if (n_fixes++ == 0)
            label = "Fix";
        else if (needs_root && !only_root_so_far && !is_for_target(hint.value))
            label = "Or, as root";
        else if (!needs_root && only_root_so_far && has_commands && !json_member(hint.value, "dockerfile"))
            label = "Without root";
        only_root_so_far &= needs_root || only_looks(hint.value);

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

static void show_cause(const Terminal *terminal, json_object *finding, const char *thing, bool verbose) {
    Arena *arena = terminal->arena;
    Strings lines = shown_strings(terminal, json_member(finding, "evidence"));
    VEC_INSERT(arena, lines, 0, shown_member(terminal, finding, "summary"));
    Strings chain = shown_strings(terminal, json_member(finding, "needed_by"));
    if (chain.n > 0)
        VEC_PUSH(arena, lines,
                 arena_printf(arena, "Needed by %s.", strings_join(arena, chain, ", which is needed by ")));

    lines = verbose ? lines : abridge_paths(arena, thing, lines);
    for (size_t i = 0; i < lines.n; i++)
        print_wrapped(terminal, 2, chain.n > 0 && i == lines.n - 1 ? 4 : 2, "%s", lines.items[i]);
}

static void show_finding(const Terminal *terminal, json_object *finding, const char *thing, bool verbose) {
    if (json_member_is(finding, "severity", "note") && !verbose) {
        print_wrapped(terminal, 2, 2, "%s", shown_member(terminal, finding, "summary"));
        return;
    }
    show_cause(terminal, finding, thing, verbose);
    putchar('\n');
    show_hints(terminal, json_member(finding, "hints"));
}

void show_plan(const Terminal *terminal, json_object *finding, json_object *hint, bool verbose) {
    const Mark *severity =
        find_mark(severities, ARRAY_SIZE(severities), json_member_text(finding, "severity"));
    show_headline(terminal, severity, severity == severities ? "Fault" : severity->words, finding);
    show_cause(terminal, finding, "", verbose);
    putchar('\n');
    print_wrapped(terminal, 2, 4, "%s (%s): %s", styled(terminal, STYLE_BOLD, "Plan"),
                  json_member_is_true(hint, "verified") ? "checked by simulation" : "not simulated",
                  shown_member(terminal, hint, "summary"));
    FOR_JSON (command, json_member(hint, "commands"))
        printf("%*s%s\n", COMMAND_INDENT, "", shown(terminal, command.value));
}

void show_findings(const Terminal *terminal, json_object *reply, bool verbose) {
    FOR_JSON (finding, json_member(reply, "findings")) {
        const Mark *severity =
            find_mark(severities, ARRAY_SIZE(severities), json_member_text(finding.value, "severity"));
        putchar('\n');
        show_headline(terminal, severity, severity == severities ? "Fault" : severity->words, finding.value);
        show_finding(terminal, finding.value, "", verbose);
    }
}

void show_way_to_fix(const Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *findings = json_member(reply, "findings");
    if (!has_alarm(reply) || arguments->is_for_fix || count_targets(arguments) > 0 || arguments->live ||
        arguments->from || arguments->on)
        return;
    bool is_taken = false;
    FOR_JSON (hint, json_member(json_object_array_get_idx(findings, 0), "hints"))
        is_taken |= !demands_of(hint.value).is_advice;
    Arena *arena = terminal->arena;
    const char *line =
        arena_printf(arena, "To have it applied: %s", terminal_escape(arena, fix_line(arena, arguments)));
    if (is_taken && text_width(line) <= POINTER_WIDTH_MAX)
        print_wrapped(terminal, 2, 4, "%s", line);
}

void show_viewpoint(const Terminal *terminal, json_object *reply, int indent) {
    FOR_JSON (line, json_member(reply, "viewpoint"))
        print_wrapped(terminal, indent, indent + 2, "%s", shown(terminal, line.value));
}

bool has_alarm(json_object *reply) {
    FOR_JSON (finding, json_member(reply, "findings"))
        if (!json_member_is(finding.value, "severity", "note"))
            return true;
    return false;
}

bool has_gap(json_object *reply) {
    FOR_JSON (entry, json_member(reply, "unchecked"))
        if (!json_member_is_true(entry.value, "minor"))
            return true;
    return false;
}

void show_coverage(const Terminal *terminal, json_object *reply, bool verbose) {
    Strings checked =
        shown_strings(terminal, verbose || !has_alarm(reply) ? json_member(reply, "checked") : NULL);
    json_object *unchecked = json_member(reply, "unchecked");
    if (checked.n > 0 || (verbose ? json_length(unchecked) > 0 : has_gap(reply)))
        putchar('\n');
    if (checked.n > 0)
        print_wrapped(terminal, 2, 4, "Checked: %s.", strings_join(terminal->arena, checked, "; "));
    FOR_JSON (entry, unchecked)
        if (verbose || !json_member_is_true(entry.value, "minor"))
            print_wrapped(terminal, 2, 4, "Not checked: %s (%s).",
                          shown_member(terminal, entry.value, "what"),
                          shown_member(terminal, entry.value, "reason"));
}

static void show_path(const Terminal *terminal, json_object *reply) {
    const char *path = shown_member(terminal, reply, "path");
    const char *real_path = shown_member(terminal, reply, "real_path");
    if (*path && *real_path && !streq(path, real_path))
        print_wrapped(terminal, 2, 4, "%s %s %s", path, glyph(terminal, "→", "->"), real_path);
    else if (*path && !streq(path, shown_member(terminal, reply, "query")))
        print_wrapped(terminal, 2, 4, "%s", path);
}

static const char *api_title(const Terminal *terminal, json_object *object) {
    const char *name = shown_member(terminal, object, "api");
    return api_facts(api_named(name))->title ?: name;
}

static const char *chain_words(const Terminal *terminal, json_object *chain) {
    const char *driver = shown_member(terminal, chain, "driver");
    if (json_member_is(chain, "status", "no-driver"))
        return "no driver";
    if (json_member_is(chain, "status", "gpu"))
        return driver;
    const char *state = json_member_is(chain, "status", "cpu")      ? "CPU only"
                        : json_member_is(chain, "status", "broken") ? "does not work"
                        : json_member_is(chain, "status", "unused") ? "not in use"
                                                                    : "could not be judged";
    return *driver ? arena_printf(terminal->arena, "%s (%s)", state, driver) : state;
}

/* GPUs that fare alike share a line. */
static void show_chains(const Terminal *terminal, json_object *chains) {
    Arena *arena = terminal->arena;
    Strings seen = {0};
    FOR_JSON (chain, chains) {
        const char *title = api_title(terminal, chain.value);
        const char *words = chain_words(terminal, chain.value);
        const char *key = arena_printf(arena, "%s: %s", title, words);
        if (strings_contain(seen, key))
            continue;
        VEC_PUSH(arena, seen, key);

        Strings gpus = {0};
        FOR_JSON (other, chains)
            if (json_member(other.value, "gpu") && streq(api_title(terminal, other.value), title) &&
                streq(chain_words(terminal, other.value), words))
                strings_add(arena, &gpus, shown_member(terminal, other.value, "gpu"));
        if (gpus.n > GPUS_NAMED_MAX)
            print_wrapped(terminal, 2, 4, "%s on %zu GPUs: %s", title, gpus.n, words);
        else if (gpus.n > 0)
            print_wrapped(terminal, 2, 4, "%s on %s: %s", title, strings_summarize(arena, gpus, gpus.n),
                          words);
        else
            print_wrapped(terminal, 2, 4, "%s", key);
    }
}

static bool names_nothing(json_object *reply, json_object *cause) {
    const char *query = json_member_text(reply, "query");
    return query && !strpbrk(query, "./") && json_member_is(reply, "verdict", "fails") &&
           (json_member_is(cause, "code", "toolkit-not-found") ||
            (json_member_is(cause, "code", "not-installed") && json_member_is(cause, "subject", query)));
}

static const Mark *verdict_mark(json_object *reply, json_object *cause) {
    const char *verdict = json_member_text(reply, "verdict");
    if (names_nothing(reply, cause))
        return &absent_verdict;
    if (!json_member(reply, "api"))
        return find_mark(verdicts, ARRAY_SIZE(verdicts), verdict);
    bool on_cpu = false;
    bool on_gpu = false;
    bool is_broken = false;
    FOR_JSON (chain, json_member(reply, "chains")) {
        on_cpu |= json_member_is(chain.value, "status", "cpu");
        on_gpu |= json_member_is(chain.value, "status", "gpu");
        is_broken |= json_member_is(chain.value, "status", "broken");
    }
    if (!on_gpu && streq_ptr(verdict, "loads"))
        return on_cpu ? &cpu_only_verdict : is_broken ? &hindered_verdict : &unseen_verdict;
    return find_mark(api_verdicts, ARRAY_SIZE(api_verdicts), verdict);
}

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

/* The steps of a search, in one line. */
static void show_search_briefly(const Terminal *terminal, json_object *steps) {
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

static void show_search(const Terminal *terminal, json_object *steps) {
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

static void show_dependencies(const Terminal *terminal, json_object *reply) {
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
    } else if (json_member_is(reply, "verdict", "unknown") && arguments->from) {
        show_way_to_record(terminal, arguments, reply);
    } else if (json_member_is(reply, "verdict", "loads") && !arguments->program && !arguments->from &&
               !arguments->on && !json_member(reply, "viewpoint") && !strchr(arguments->operand, '/')) {
        print_wrapped(
            terminal, 2, 4,
            "A program can have a search path of its own. If one still fails: gpulibctl run -- COMMAND");
    }
}

void show_answer(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *findings = json_member(reply, "findings");
    json_object *first = json_length(findings) > 0 ? json_object_array_get_idx(findings, 0) : NULL;
    json_object *cause = json_member_is(first, "severity", "error") ? first : NULL;
    const Mark *verdict = verdict_mark(reply, cause);
    const char *thing =
        json_member(reply, "api") ? api_title(terminal, reply) : shown_member(terminal, reply, "query");

    show_headline(terminal, verdict, arena_printf(terminal->arena, "%s %s", thing, verdict->words), cause);
    if (!cause)
        show_path(terminal, reply);
    show_chains(terminal, json_member(reply, "chains"));
    show_viewpoint(terminal, reply, 2);
    FOR_JSON (finding, findings) {
        const Mark *severity =
            find_mark(severities, ARRAY_SIZE(severities), json_member_text(finding.value, "severity"));
        putchar('\n');
        if (finding.value != cause)
            show_headline(terminal, severity, severity->words, finding.value);
        show_finding(terminal, finding.value, thing, arguments->verbose);
        if (finding.next == 1)
            show_way_to_fix(terminal, arguments, reply);
    }
    show_needs(terminal, reply, 2);
    if (!cause || arguments->verbose || json_member_is(reply, "verdict", "fails"))
        show_coverage(terminal, reply, arguments->verbose);
    show_details(terminal, arguments, reply, cause);
}
