/* What was recognised, then the cause and the fix. */
#include "show.h"

enum {
    SYMPTOMS_SHOWN_MAX = 6,
};

static void show_manual(const Terminal *terminal, json_object *reply) {
    Strings paragraphs =
        text_words(terminal->arena, json_member_bytes(terminal->arena, reply, "manual") ?: "", "\n");
    puts(styled(terminal, STYLE_BOLD, shown_member(terminal, reply, "code")));
    FOR_EACH (paragraph, paragraphs) {
        putchar('\n');
        print_wrapped(terminal, 2, 2, "%s", paragraph);
    }
}

static bool any_exists(Strings words) {
    FOR_EACH (word, words)
        if (access(word, F_OK) == 0)
            return true;
    return false;
}

static void show_next_step(const Terminal *terminal, const Arguments *arguments) {
    const char *word =
        arguments->operands.n == 1 && !strpbrk(arguments->operand, BLANKS) ? arguments->operand : "";
    print_wrapped(terminal, 0, 0, "Nothing was recognised in this text.");
    putchar('\n');
    if (*word && access(word, F_OK) < 0 && !streq(word, "-"))
        print_wrapped(terminal, 2, 2, "It is not the name of a file or a cause's code either.");
    else if (arguments->operands.n > 1 && any_exists(arguments->operands))
        print_wrapped(terminal, 2, 2,
                      "No file was read: not all of these words name one, so they were taken for the text.");
    print_wrapped(terminal, 2, 2,
                  "Give the whole output if this was a part of it. `gpulibctl run -- COMMAND` watches what a "
                  "program really loads, and `gpulibctl doctor` checks this host.");
}

/* Two forms can match one message, and its last words are then quoted twice. */
static bool is_quoted_in(Strings lines, const char *text) {
    FOR_EACH (line, lines)
        if (strstr(line, starts_with(text, "... ") ?: text))
            return true;
    return false;
}

static void show_symptoms(const Terminal *terminal, json_object *symptoms, bool verbose) {
    Strings lines = {0};
    puts(styled(terminal, STYLE_BOLD, "Recognised:"));
    FOR_JSON (symptom, symptoms) {
        const char *text = shown_member(terminal, symptom.value, "text");
        if (!verbose && (json_member_is_true(symptom.value, "superseded") || is_quoted_in(lines, text)))
            continue;
        VEC_PUSH(terminal->arena, lines, text);
        if (verbose || lines.n <= SYMPTOMS_SHOWN_MAX)
            print_wrapped(terminal, 2, 4, "%s", text);
    }
    if (!verbose && lines.n > SYMPTOMS_SHOWN_MAX)
        printf("  and %zu more, which -v shows\n", lines.n - SYMPTOMS_SHOWN_MAX);

    FOR_JSON (symptom, symptoms)
        if (json_member_is_true(symptom.value, "superseded") &&
            json_member_is(symptom.value, "kind", "not-on-java-path"))
            print_wrapped(
                terminal, 2, 4,
                "That %s is not on java.library.path is a decoy: Java went on to load it from elsewhere.",
                shown_member(terminal, symptom.value, "library"));
}

/* The text named something, and its checks found nothing. */
static void show_no_fault(const Terminal *terminal, bool is_complaint, bool has_viewpoint) {
    putchar('\n');
    print_wrapped(terminal, 0, 0, "No fault was found in what the text mentions.");
    if (is_complaint && !has_viewpoint)
        print_wrapped(
            terminal, 2, 2,
            "If it happened in a service, a container or another Python, explain it again with --unit "
            "NAME, --pid PID or --for PATH. If in this shell, `gpulibctl run -- COMMAND` watches what "
            "the program really does.");
}

void show_explanation(Terminal *terminal, const Arguments *arguments, json_object *reply) {
    json_object *symptoms = json_member(reply, "symptoms");
    bool has_symptoms = json_length(symptoms) > 0;
    bool has_findings = json_length(json_member(reply, "findings")) > 0;
    bool has_checks = json_length(json_member(reply, "checked")) > 0;
    if (json_member(reply, "manual")) {
        show_manual(terminal, reply);
        return;
    }

    bool lacks = json_member_is_true(reply, "needs_other_snapshot");
    if (has_symptoms)
        show_symptoms(terminal, symptoms, arguments->verbose);
    else if (has_checks || has_findings)
        print_wrapped(terminal, 0, 0, "The text shows no error of a GPU's libraries or driver.");
    else if (!lacks)
        show_next_step(terminal, arguments);
    if (has_symptoms || has_checks)
        show_viewpoint(terminal, reply, 0);
    if (json_member_is_true(reply, "nothing_checked"))
        puts("\nNothing could be checked.");
    else if (!has_findings && !lacks && (has_symptoms || has_checks))
        show_no_fault(terminal, has_symptoms, other_point_of_view(arguments));
    show_findings(terminal, reply, arguments->verbose);
    show_needs(terminal, reply, 0);
    if (lacks && (has_symptoms || has_checks || has_findings))
        putchar('\n');
    if (lacks)
        print_wrapped(
            terminal, 0, 0,
            "The snapshot lacks some of what the text mentions. Take another that names the program or "
            "the library: gpulibctl snapshot -o FILE THING");
    show_coverage(terminal, reply, arguments->verbose);
}
