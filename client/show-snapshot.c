/* What `snapshot` has written, what a snapshot holds, and that an answer is from one. */
#include "base/escape.h"
#include "base/redact.h"
#include "base/times.h"
#include "show.h"

enum {
    LABEL_WIDTH = 15,
    UNREAD_SHOWN_MAX = 5,
    KIB = 1 << 10,
    MIB = 1 << 20,
};

static const char *size_words(Arena *arena, int64_t bytes) {
    if (bytes < KIB)
        return arena_printf(arena, "%jd B", (intmax_t)bytes);
    return bytes < MIB ? arena_printf(arena, "%.0f KiB", (double)bytes / KIB)
                       : arena_printf(arena, "%.1f MiB", (double)bytes / MIB);
}

static const char *counted(Arena *arena, json_object *object, const char *key, const char *noun) {
    int64_t n = json_member_integer(object, key);
    return arena_printf(arena, "%jd %s%s", (intmax_t)n, noun, n == 1 ? "" : "s");
}

static void show_field(const Terminal *terminal, const char *label, const char *text) {
    print_wrapped(terminal, 2, 2 + LABEL_WIDTH, "%-*s%s", LABEL_WIDTH, label, text);
}

static const char *history_words(Arena *arena, json_object *history) {
    if (!history)
        return "none, since no gpulibd service answered";
    return arena_printf(arena, "%s%s of the service",
                        json_member_is_true(history, "has_older") ? "the newest " : "",
                        counted(arena, history, "events", "event"));
}

static const char *log_words(const Terminal *terminal, json_object *log) {
    Arena *arena = terminal->arena;
    const char *faults = counted(arena, log, "faults", "fault");
    if (!json_member(log, "gap"))
        return arena_printf(arena, "%s of GPUs; not the log itself", faults);
    return json_member_integer(log, "faults") > 0
               ? arena_printf(arena, "%s of GPUs, and perhaps not all (%s)", faults,
                              shown_member(terminal, log, "gap"))
               : arena_printf(arena, "not known (%s)", shown_member(terminal, log, "gap"));
}

static void show_sums(const Terminal *terminal, json_object *reply) {
    Arena *arena = terminal->arena;
    json_object *counts = json_member(reply, "counts");
    show_field(terminal, "Holds:",
               arena_printf(arena, "%s, the text of %s, and tables and excerpts of %s; no code",
                            counted(arena, counts, "names", "name"), counted(arena, counts, "texts", "file"),
                            counted(arena, counts, "tables", "file")));
    show_field(terminal, "User and host:",
               json_member_is_true(reply, "keeps_names")
                   ? "their names are kept"
                   : "their names are replaced; other directories keep theirs");
    if (json_member(json_member(reply, "context"), "root"))
        return;
    show_field(terminal, "History:", history_words(arena, json_member(reply, "history")));
    if (json_member(reply, "kernel_log"))
        show_field(terminal, "Logged faults:", log_words(terminal, json_member(reply, "kernel_log")));
}

/* Each is spelt as in the file, which is how somebody else must ask for it. */
static void show_outcomes(const Terminal *terminal, json_object *reply) {
    Strings things = json_member_strings(terminal->arena, reply, "things");
    Strings parts = {0};
    FOR_JSON (outcome, json_member(reply, "outcomes"))
        VEC_PUSH(terminal->arena, parts,
                 arena_printf(terminal->arena, "%s (%s)",
                              outcome.next <= things.n
                                  ? terminal_escape(terminal->arena, things.items[outcome.next - 1])
                                  : "?",
                              json_member(outcome.value, "failure")
                                  ? "no answer"
                                  : shown_member(terminal, outcome.value, "verdict")));
    if (parts.n > 0)
        show_field(terminal, "Things:", strings_join(terminal->arena, parts, ", "));
}

static void show_unread(const Terminal *terminal, json_object *reply, bool verbose) {
    Arena *arena = terminal->arena;
    int64_t n_left = json_member_integer(json_member(reply, "counts"), "unread");
    FOR_JSON (file, json_member(reply, "unread")) {
        if (file.next > UNREAD_SHOWN_MAX && !verbose)
            break;
        show_field(terminal, file.next == 1 ? "Not read:" : "",
                   arena_printf(arena, "%s (%s)", shown_member(terminal, file.value, "path"),
                                shown_member(terminal, file.value, "reason")));
        n_left--;
    }
    if (n_left > 0)
        show_field(terminal, "", arena_printf(arena, "and %jd more, which --list shows", (intmax_t)n_left));
}

/* As a word of a command line, on which it is no option. */
static const char *file_word(Arena *arena, const char *file) {
    return file ? shell_quote(arena, file[0] == '-' ? arena_printf(arena, "./%s", file) : file) : "FILE";
}

static void show_written(const Terminal *terminal, const Arguments *arguments, json_object *reply) {
    Arena *arena = terminal->arena;
    const char *file = json_member_bytes(arena, reply, "file");
    print_wrapped(terminal, 0, 2, "Wrote %s (%s).",
                  file ? styled(terminal, STYLE_BOLD, terminal_escape(arena, file)) : "a snapshot",
                  size_words(arena, json_member_integer(reply, "bytes")));
    show_sums(terminal, reply);
    show_outcomes(terminal, reply);
    show_unread(terminal, reply, arguments->verbose);
    const char *word = terminal_escape(arena, file_word(arena, file));
    printf("\nTo look into it:     gpulibctl snapshot --list %s\n"
           "To ask it, anywhere: gpulibctl doctor --from %s\n",
           word, word);
}

static const char *view_words(const Terminal *terminal, json_object *context) {
    static const struct {
        const char *key;
        const char *option;
    } views[] = {{"pid", "--pid"},   {"unit", "--unit"},   {"container", "--container"}, {"root", "--root"},
                 {"node", "--node"}, {"program", "--for"}, {"architecture", "--arch"}};
    Arena *arena = terminal->arena;
    Strings words = {0};
    FOR_ROWS (view, views) {
        json_object *value = json_member(context, view->key);
        if (value)
            VEC_PUSH(arena, words,
                     arena_printf(arena, "%s %s", view->option,
                                  terminal_escape(arena, json_text(value) ?: json_format(value))));
    }
    return words.n > 0 ? strings_join(arena, words, " ") : "the shell in which it was taken";
}

static void show_variables(const Terminal *terminal, json_object *variables) {
    if (!json_object_is_type(variables, json_type_object))
        return;
    printf("\n%s\n", styled(terminal, STYLE_BOLD, "Variables:"));
    json_object_object_foreach(variables, name, value)
        printf("  %s=%s\n", terminal_escape(terminal->arena, name), shown(terminal, value));
}

static void show_files(const Terminal *terminal, json_object *reply, const char *key, const char *title) {
    json_object *files = json_member(reply, key);
    if (json_length(files) == 0)
        return;
    printf("\n%s\n", styled(terminal, STYLE_BOLD, title));
    FOR_JSON (file, files) {
        const char *path = shown_member(terminal, file.value, "path");
        if (json_member(file.value, "bytes"))
            printf("  %8s  %s\n", size_words(terminal->arena, json_member_integer(file.value, "bytes")),
                   path);
        else if (json_member(file.value, "reason"))
            printf("  %s (%s)\n", path, shown_member(terminal, file.value, "reason"));
        else
            printf("  %s\n", path);
    }
    int64_t n_left = json_member_integer(json_member(reply, "counts"), key) - (int64_t)json_length(files);
    if (n_left > 0)
        printf("  and %jd more, which are too many to list\n", (intmax_t)n_left);
}

static void show_contents(const Terminal *terminal, const Arguments *arguments, json_object *reply) {
    Arena *arena = terminal->arena;
    json_object *context = json_member(reply, "context");
    print_wrapped(terminal, 0, 2, "%s was taken on %s, by gpulib %s.",
                  styled(terminal, STYLE_BOLD, terminal_escape(arena, arguments->operand)),
                  time_format(arena, json_member_integer(reply, "taken"), true),
                  shown_member(terminal, reply, "release"));
    show_field(terminal, "Point of view:", view_words(terminal, context));
    if (json_member(context, "directory"))
        show_field(terminal, "Directory:", shown_member(terminal, context, "directory"));
    FOR_JSON (thing, json_member(reply, "things"))
        show_field(terminal, thing.next == 1 ? "Things:" : "", shown(terminal, thing.value));
    show_sums(terminal, reply);
    show_variables(terminal, json_member(context, "environment"));
    show_files(terminal, reply, "texts", "Texts:");
    show_files(terminal, reply, "tables", "Tables of binaries, and excerpts of large files:");
    show_files(terminal, reply, "unread", "Not read:");
    show_files(terminal, reply, "names", "Names:");
    printf("\n%sThe texts themselves: tar --zstd -xOf %s texts\n",
           arguments->verbose ? "" : "-v lists every name. ",
           terminal_escape(arena, file_word(arena, arguments->operand)));
}

void show_snapshot(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    (arguments->list ? show_contents : show_written)(terminal, arguments, reply);
}

const char *snapshot_origin(const Terminal *terminal, json_object *snapshot) {
    Arena *arena = terminal->arena;
    json_object *view = json_member(snapshot, "view");
    return arena_printf(arena, "From the snapshot %s, taken on %s%s%s.",
                        json_member_is(snapshot, "file", "-") ? "on standard input"
                                                              : shown_member(terminal, snapshot, "file"),
                        time_format(arena, json_member_integer(snapshot, "taken"), true),
                        view ? ", with " : "", view ? view_words(terminal, view) : "");
}

void show_way_to_record(const Terminal *terminal, const Arguments *arguments, json_object *reply) {
    Arena *arena = terminal->arena;
    json_object *origin = json_member(reply, "snapshot");
    const char *name = json_member_bytes(arena, reply, "query") ?: "";
    if (!json_member_is_true(origin, "keeps_names") && !strstr(name, "/USER") &&
        !streq(redact(arena, (PrivateNames){0}, name), name))
        print_wrapped(terminal, 2, 4,
                      "In this snapshot, homes have stand-ins such as /home/USER. Ask with those; "
                      "`gpulibctl snapshot --list` shows its things.");
    print_wrapped(terminal, 2, 4, "If the snapshot lacks what this needs, take another that names it:");
    Buffer options = {0};
    if (!is_empty(arguments->program))
        buffer_add(arena, &options, arena_printf(arena, "--for %s ", shell_quote(arena, arguments->program)));
    if (!is_empty(arguments->architecture))
        buffer_add(arena, &options,
                   arena_printf(arena, "--arch %s ", shell_quote(arena, arguments->architecture)));
    printf("%*sgpulibctl snapshot -o FILE %s%s%s\n", COMMAND_INDENT, "", buffer_text(&options),
           arguments->operand[0] == '-' ? "-- " : "", shell_quote(arena, arguments->operand));
}

void show_origin(const Terminal *terminal, json_object *reply) {
    bool has_hints = false;
    FOR_JSON (finding, json_member(reply, "findings"))
        has_hints |= json_length(json_member(finding.value, "hints")) > 0;
    print_wrapped(terminal, 0, 2, "%s%s", snapshot_origin(terminal, json_member(reply, "snapshot")),
                  has_hints ? " The hints are for that machine." : "");
    putchar('\n');
}
