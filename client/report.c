#include "report.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/times.h"
#include "base/varlink.h"
#include "commands.h"
#include "config.h"
#include "private-names.h"
#include "reply.h"
#include "request.h"
#include "transport.h"

enum {
    LIBRARIES_SHOWN_MAX = 40,
};

typedef struct Report {
    Arena *arena;
    Terminal terminal;
    PrivateNames names;
    Buffer text;
} Report;

_printf_(2, 3) static void add(Report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_add(report->arena, &report->text, arena_vprintf(report->arena, format, arguments));
    va_end(arguments);
}

static const char *plain(const Report *report, json_object *value) {
    return redact(report->arena, report->names, shown(&report->terminal, value));
}

/* Within a line, where a name must not turn into markup, a link or a mention. */
static const char *prose(const Report *report, json_object *value) {
    Buffer out = {0};
    const char *text = plain(report, value);
    for (const char *at = text; *at; at++) {
        bool within_word = *at == '_' && at > text && at[-1] != '_' && at[-1] != ' ' && at[-1] != '/' &&
                           at[1] && !strchr("_ /.", at[1]);
        if (strchr("\\`*_[]<>|#&~@$", *at) && !within_word)
            buffer_add(report->arena, &out, "\\");
        buffer_append(report->arena, &out, at, 1);
    }
    return buffer_text(&out);
}

static const char *member(const Report *report, json_object *object, const char *key) {
    return prose(report, json_member(object, key));
}

static const char *joined(const Report *report, json_object *array, const char *separator) {
    Strings parts = {0};
    FOR_JSON (part, array)
        VEC_PUSH(report->arena, parts, prose(report, part.value));
    return parts.n > 0 ? strings_join(report->arena, parts, separator) : "none found";
}

/* With --container, the first line gives the container's name, which is often its user's. */
static void add_viewpoint(Report *report, bool is_container, json_object *doctor) {
    FOR_JSON (line, json_member(doctor, "viewpoint"))
        if (!is_container || line.next > 1)
            add(report, "%s\n\n", prose(report, line.value));
}

static void add_system(Report *report, json_object *doctor) {
    json_object *system = json_member(doctor, "system");
    add(report, "| Area | State | Details |\n|---|---|---|\n");
    FOR_JSON (row, json_member(doctor, "overview"))
        add(report, "| %s | %s | %s |\n", member(report, row.value, "name"),
            member(report, row.value, "status"), joined(report, json_member(row.value, "details"), "; "));
    FOR_STRINGS (key, STRINGS("distribution", "kernel", "architecture", "loader", "virtualization"))
        if (json_member(system, key))
            add(report, "| %s | | %s |\n", key, member(report, system, key));
    add(report, "| toolkits | | %s |\n", joined(report, json_member(system, "toolkits"), "; "));
}

/* An account's name may be a common word, which redact() leaves alone. The action says which word it is. */
static const char *command_without_user(const Report *report, json_object *action) {
    json_object *argv = json_member(action, "argv");
    Strings words = {0};
    size_t place = SIZE_MAX;
    FOR_JSON (word, argv) {
        if (json_object_equal(word.value, json_member(action, "user")))
            place = words.n; /* the last, since a group of the same name comes first */
        VEC_PUSH(report->arena, words,
                 shell_quote(report->arena, wire_unescape(report->arena, json_text(word.value) ?: "") ?: ""));
    }
    if (place < words.n)
        words.items[place] = "USER";
    return strings_join(report->arena, words, " ");
}

static void add_needs(Report *report, json_object *doctor) {
    FOR_JSON (need, json_member(doctor, "needs"))
        add(report, "%s| %s | %s | %s |\n",
            need.next == 1 ? "\n## Needs of a host\n\n| Need | Met here | Details |\n|---|---|---|\n" : "",
            member(report, need.value, "kind"), member(report, need.value, "met"),
            member(report, need.value, "summary"));
}

static void add_hint(Report *report, json_object *hint) {
    if (json_member(hint, "dockerfile")) {
        add(report, "\nIn its Dockerfile: %s\n\n", member(report, hint, "summary"));
        FOR_JSON (line, json_member(hint, "dockerfile"))
            add(report, "    %s\n", plain(report, line.value));
        return;
    }
    add(report, "\n%s%s%s: %s\n", json_member_is_true(hint, "needs_root") ? "As root" : "As the user",
        json_member_is(hint, "run_in", "target") ? ", inside the examined system" : "",
        json_member_is_true(hint, "verified") ? " (checked by simulation)" : "",
        member(report, hint, "summary"));
    /* No text can end an indented block, as it could a fenced one. */
    Strings stand_ins = {0};
    FOR_JSON (command, json_member(hint, "commands")) {
        json_object *actions = json_member(hint, "actions");
        json_object *action = command.next <= json_length(actions)
                                  ? json_object_array_get_idx(actions, command.next - 1)
                                  : NULL;
        const char *line =
            json_member(action, "user") ? command_without_user(report, action) : plain(report, command.value);
        add(report, "%s    %s\n", command.next == 1 ? "\n" : "", line);
        FOR_STRINGS (word, STRINGS("USER", "HOST", "UUID"))
            if (strstr(line, word) && !streq(line, shown(&report->terminal, command.value)))
                strings_add(report->arena, &stand_ins, word);
    }
    if (stand_ins.n > 0)
        add(report, "\nBefore you run that, replace %s by what was left out.\n",
            strings_summarize(report->arena, stand_ins, stand_ins.n));
}

static void add_findings(Report *report, json_object *answer) {
    FOR_JSON (finding, json_member(answer, "findings")) {
        add(report, "\n### %s: %s\n\n%s\n", member(report, finding.value, "severity"),
            member(report, finding.value, "code"), member(report, finding.value, "summary"));
        if (json_member_is(finding.value, "severity", "note"))
            continue;
        FOR_JSON (line, json_member(finding.value, "evidence"))
            add(report, "%s- %s\n", line.next == 1 ? "\n" : "", prose(report, line.value));
        if (json_length(json_member(finding.value, "needed_by")) > 0)
            add(report, "\nNeeded by %s.\n",
                joined(report, json_member(finding.value, "needed_by"), ", which is needed by "));
        FOR_JSON (hint, json_member(finding.value, "hints"))
            add_hint(report, hint.value);
    }
}

static void add_search_path(Report *report, json_object *system) {
    add(report, "\n## Search path\n\n");
    FOR_JSON (variable, json_member(system, "variables"))
        add(report, "- %s\n", prose(report, variable.value));
    add(report, "- The loader's own directories: %s\n",
        joined(report, json_member(system, "directories"), ", "));
}

/* The overview has said what Mesa and the loaders for drawing amount to. */
static bool is_worth_a_row(json_object *library) {
    return json_member(library, "problem") ||
           !(json_member_is(library, "vendor", "Mesa") ||
             matches_any(json_member_text(library, "name") ?: "",
                         STRINGS("lib*GL*.so*", "libdrm*", "libva*", "libvdpau*"))) ||
           json_member_is(library, "vendor", "NVIDIA");
}

/* Sound files of one kit, release and directory, such as the parts of cuDNN, share a row. */
static const char *row_key(const Report *report, json_object *library) {
    const char *path = json_member_text(library, "path") ?: "";
    if (json_member(library, "problem"))
        return path;
    return arena_printf(report->arena, "%s %s %s %d", path_dirname(report->arena, path),
                        member(report, library, "family"), member(report, library, "version"),
                        json_member_is_true(library, "wins"));
}

static int rank_of(json_object *library) {
    if (json_member(library, "problem"))
        return 0;
    return json_member_is_true(library, "wins") ? 1 : 2;
}

/* Those with a problem and those that a program gets come first, since a forum's post has a limit. */
static void add_libraries(Report *report, json_object *libraries) {
    Strings keys = {0};
    FOR_JSON (entry, libraries)
        VEC_PUSH(report->arena, keys, is_worth_a_row(entry.value) ? row_key(report, entry.value) : NULL);

    Strings shown_keys = {0};
    size_t n_covered = 0;
    add(report, "\n## Libraries\n\n%s",
        keys.n > 0 ? "| Path | Version | Architecture | State |\n|---|---|---|---|\n" : "None found.\n");
    for (int rank = 0; rank <= 2; rank++) {
        for (size_t i = 0; i < keys.n; i++) {
            json_object *library = json_object_array_get_idx(libraries, i);
            const char *key = keys.items[i];
            if (!key || rank_of(library) != rank || shown_keys.n == LIBRARIES_SHOWN_MAX ||
                !strings_add(report->arena, &shown_keys, key))
                continue;
            size_t n_alike = 0;
            FOR_EACH (other, keys)
                n_alike += streq_ptr(other, key);
            n_covered += n_alike;
            add(report, "| %s%s | %s | %s | %s |\n", member(report, library, "path"),
                n_alike > 1 ? arena_printf(report->arena, " and %zu more", n_alike - 1) : "",
                member(report, library, "version"), member(report, library, "architecture"),
                rank == 1 ? "wins" : member(report, library, "problem"));
        }
    }
    if (n_covered < keys.n)
        add(report, "\n`gpulibctl list` shows %zu more.\n", keys.n - n_covered);
}

static const char *compose(Arena *arena, const Arguments *arguments, json_object *answers,
                           json_object *list) {
    json_object *doctor = json_member(answers, "doctor");
    json_object *why = json_member(answers, "why");
    json_object *snapshot = json_member(answers, "snapshot");
    Report report = {arena, terminal_detect(arena),
                     snapshot ? private_names_from_json(arena, json_member(answers, "kept_names"))
                              : private_names(arena)};
    add(&report, "# GPU report\n\n");
    if (snapshot)
        add(&report, "From a snapshot, taken on %s by gpulib %s.\n\n",
            time_format(arena, json_member_integer(snapshot, "taken"), true),
            member(&report, snapshot, "release"));
    add_viewpoint(&report, arguments->container || json_member(json_member(snapshot, "view"), "container"),
                  doctor);
    add_system(&report, doctor);
    add_needs(&report, doctor);
    add(&report, "\n## Findings\n");
    if (why)
        add(&report, "\nVerdict for %s: %s.\n", member(&report, why, "query"),
            member(&report, why, "verdict"));
    add_findings(&report, answers);
    if (json_length(json_member(answers, "findings")) == 0)
        add(&report, "\n%s\n",
            json_length(json_member(doctor, "areas")) > 0 ? "No fault was found."
                                                          : "Nothing could be checked.");
    FOR_JSON (entry, json_member(doctor, "unchecked"))
        add(&report, "%s- %s: %s\n", entry.next == 1 ? "\n## Not checked\n\n" : "",
            member(&report, entry.value, "what"), member(&report, entry.value, "reason"));
    add_search_path(&report, json_member(doctor, "system"));
    add_libraries(&report, json_member(list, "libraries"));
    add(&report,
        "\nWritten by gpulibctl " GPULIB_VERSION ". USER, HOST and UUID stand for what was left out.\n");
    return buffer_text(&report.text);
}

/* The reply's parameters, or NULL after saying why there are none. Takes over the reply. */
static json_object *parameters_of(const Arguments *arguments, json_object *reply) {
    json_object *parameters =
        json_member(reply, "error") ? NULL : json_object_get(json_member(reply, "parameters"));
    if (!parameters)
        present(arguments, reply);
    json_object_put(reply);
    return parameters;
}

static json_object *ask_for_answers(Arena *arena, const Arguments *arguments) {
    _cleanup_(json_putp) json_object *request = build_request(arena, arguments);
    return parameters_of(arguments, ask_private_instance(arena, request, -1));
}

static json_object *ask_for_list(Arena *arena, Arguments arguments) {
    arguments.command = command_by_name("list");
    arguments.operand = NULL;
    _cleanup_(json_putp) json_object *request = build_request(arena, &arguments);
    return parameters_of(&arguments, ask(arena, request));
}

int write_report(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *answers = ask_for_answers(&arena, arguments);
    _cleanup_(json_putp) json_object *list = json_object_get(json_member(answers, "list"));
    if (answers && !list)
        list = ask_for_list(&arena, *arguments);
    if (!list)
        return EXIT_NO_ANSWER;

    const char *text = compose(&arena, arguments, answers, list);
    _cleanup_(json_putp) json_object *document = json_object_new_object();
    json_object_object_add(document, "markdown", json_object_new_string(text));
    /* Its other members may have names in them. */
    if (arguments->from)
        json_set_integer(json_set_object(document, "snapshot"), "taken",
                         json_member_integer(json_member(answers, "snapshot"), "taken"));
    fputs(arguments->json ? arena_printf(&arena, "%s\n", json_format(document)) : text, stdout);
    int doctors = status_of_answer(json_member(answers, "doctor"));
    return doctors == EXIT_FAULT || !json_member(answers, "why")
               ? doctors
               : status_of_answer(json_member(answers, "why"));
}
