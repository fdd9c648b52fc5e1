#include "repair/dockerfile.h"

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "image/image.h"

/* A build has nobody to answer a question, and an image has no lists of packages. From each tool's manual,
 * 2026-12-31. */
static const struct {
    const char *tool;
    const char *consent;
    const char *preparation;
} tools[] = {
    {"apt-get", "-y", "apt-get update && "},
    {"dnf", "-y"},
    {"zypper", "--non-interactive"},
    {"pacman", "--noconfirm"},
    {"conda", "-y"},
    {"mamba", "-y"},
    {"micromamba", "-y"},
};

static const char *run_line(Arena *arena, Action action) {
    const char *preparation = NULL;
    FOR_ROWS (row, tools) {
        if (action.words.n < 2 || !streq(path_basename(action.words.items[0]), row->tool))
            continue;
        Strings words = {0};
        FOR_EACH (word, action.words)
            VEC_PUSH(arena, words, word);
        /* zypper alone wants it before its command. */
        VEC_INSERT(arena, words, streq(row->tool, "zypper") ? 1 : 2, row->consent);
        action.words = words;
        preparation = action.kind == ACTION_REMOVE_PACKAGE ? NULL : row->preparation;
    }
    return arena_printf(arena, "RUN %s%s", preparation ?: "", action_command(arena, &action));
}

static const char *quoted(Arena *arena, const char *value) {
    FOR_STRINGS (sign, STRINGS("\\", "\"", "$"))
        value = text_replace(arena, value, sign, arena_printf(arena, "\\%s", sign));
    return value;
}

/* ENV cannot unset. The loader takes an empty variable for none, but CUDA and ROCm do not. */
static const char *variable_line(Arena *arena, const Action *action, Environment environment) {
    const char *name = action->name;
    if (action->kind == ACTION_UNSET_VARIABLE)
        return matches_any(name, STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD"))
                   ? arena_printf(arena, "ENV %s=\"\"", name)
                   : arena_printf(arena, "# Remove the ENV instruction that sets %s.", name);
    const char *value = quoted(arena, action->value);
    if (action->kind == ACTION_SET_VARIABLE || is_empty(environment_get(environment, name)))
        return arena_printf(arena, "ENV %s=\"%s\"", name, value);
    return action->kind == ACTION_PREPEND_VARIABLE
               ? arena_printf(arena, "ENV %s=\"%s:${%s}\"", name, value, name)
               : arena_printf(arena, "ENV %s=\"${%s} %s\"", name, name, value);
}

/* An instruction is one line, and has no escapes for other bytes. */
static bool is_plain(Arena *arena, const char *text) {
    return !text || (streq(terminal_escape(arena, text), text) &&
                     streq(wire_escape(arena, text), text_replace(arena, text, "\\", "\\\\")));
}

static bool suits_a_build(Arena *arena, const Hint *hint) {
    FOR_EACH (action, hint->actions)
        if (action.kind == ACTION_LOAD_MODULEFILE || action.kind == ACTION_UNLOAD_MODULEFILE ||
            strstr(action.path ?: "", HOME_PLACEHOLDER) || strstr(action.value ?: "", HOME_PLACEHOLDER) ||
            (action_changes_variable(&action) && !is_plain(arena, action.value)))
            return false;
    return true;
}

static void write_instructions(const Inquiry *inquiry, Hint *hint) {
    Arena *arena = inquiry->arena;
    Environment environment = inquiry->question.environment;
    Strings lines = {0};
    bool runs = false;
    FOR_EACH (action, hint->actions) {
        bool is_variable = action_changes_variable(&action);
        VEC_PUSH(arena, lines,
                 is_variable ? variable_line(arena, &action, environment) : run_line(arena, action));
        if (is_variable)
            environment = environment_with(arena, environment, action.name, action.value);
        runs |= !is_variable;
    }
    const char *user = inquiry->question.image->configuration.user;
    if (runs && user && is_plain(arena, user)) {
        VEC_INSERT(arena, lines, 0, "USER root");
        VEC_PUSH(arena, lines, arena_printf(arena, "USER %s", user));
    }
    hint->dockerfile = lines;
    FOR_STRINGS (words, STRINGS(", in this shell only", " in this shell"))
        hint->summary = text_replace(arena, hint->summary, words, "");
}

void write_for_dockerfile(const Inquiry *inquiry, Answer *answer) {
    for (size_t i = 0; inquiry->question.image && i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        Hints kept = {0};
        FOR_EACH (hint, finding->hints) {
            bool is_inside = hint.in_target || hint_changes_variables(&hint);
            if (is_inside && !suits_a_build(inquiry->arena, &hint))
                continue;
            /* What only looks is for a shell in a container. */
            if (is_inside && !hint_has_action(&hint, ACTION_INSPECT))
                write_instructions(inquiry, &hint);
            VEC_PUSH(inquiry->arena, kept, hint);
        }
        finding->hints = kept;
    }
}
