#include "formats/modprobe.h"

#include <fnmatch.h>

#include "base/path.h"

/* A carriage return is none, so it stays a part of the last word. */
#define SEPARATORS " \t"

static const char *const command_names[] = {
    [MODPROBE_ALIAS] = "alias",     [MODPROBE_BLACKLIST] = "blacklist", [MODPROBE_INSTALL] = "install",
    [MODPROBE_OPTIONS] = "options", [MODPROBE_SOFTDEP] = "softdep",
};

const char *modprobe_normalize(Arena *arena, const char *name) {
    char *normalized = arena_strdup(arena, name);
    for (char *at = normalized; *at; at++) {
        if (*at == ']' || (*at == '[' && !(at = strchr(at, ']'))))
            return NULL;
        if (*at == '-')
            *at = '_';
    }
    return normalized;
}

/* A backslash hides the end of a line, even of a comment. Before any other character it is dropped. */
static const char *take_line(Arena *arena, const char **text) {
    Buffer line = {0};
    const char *at = *text;
    for (; *at && *at != '\n'; at++) {
        bool escaped = *at == '\\';
        if (escaped && !at[1])
            continue;
        at += escaped;
        if (*at != '\n')
            buffer_append(arena, &line, at, 1);
    }
    *text = *at ? at + 1 : at;
    return buffer_text(&line);
}

static bool parse_line(Arena *arena, const char *line, ModprobeRule *ret) {
    char *rest = NULL;
    const char *keyword = strtok_r(arena_strdup(arena, line), SEPARATORS, &rest);
    const char *name = keyword ? strtok_r(NULL, SEPARATORS, &rest) : NULL;
    size_t command = 0;
    while (name && command < ARRAY_SIZE(command_names) && !streq(keyword, command_names[command]))
        command++;
    if (!name || command == ARRAY_SIZE(command_names))
        return false;

    *ret = (ModprobeRule){command, modprobe_normalize(arena, name), .line = text_trim(arena, line, BLANKS)};
    const char *value = strtok_r(NULL, command == MODPROBE_ALIAS ? SEPARATORS : "", &rest);
    if (value && command == MODPROBE_ALIAS)
        ret->value = modprobe_normalize(arena, value);
    else if (value && command != MODPROBE_BLACKLIST)
        ret->value = text_trim(arena, value, SEPARATORS);
    return ret->name && (ret->value || command == MODPROBE_BLACKLIST);
}

ModprobeRules modprobe_parse(Arena *arena, const char *text) {
    _cleanup_(arena_done) Arena scratch = {0};
    ModprobeRules rules = {0};
    for (const char *rest = text; *rest;) {
        size_t offset = (size_t)(rest - text);
        const char *line = take_line(&scratch, &rest);
        ModprobeRule rule;
        if (*line == '#' || !parse_line(arena, line, &rule))
            continue;
        rule.offset = offset;
        VEC_PUSH(arena, rules, rule);
    }
    return rules;
}

const char *modprobe_keep_rules(Arena *arena, const char *text, const void *data) {
    (void)data;
    Buffer kept = {0};
    for (const char *rest = text; *rest;) {
        const char *start = rest;
        const char *line = take_line(arena, &rest);
        ModprobeRule rule;
        if (*line != '#' && parse_line(arena, line, &rule))
            buffer_append(arena, &kept, start, (size_t)(rest - start));
    }
    return buffer_text(&kept);
}

bool modprobe_rule_applies(const ModprobeRule *rule, const char *normalized_name) {
    return rule->command == MODPROBE_BLACKLIST ? streq(rule->name, normalized_name)
                                               : fnmatch(rule->name, normalized_name, 0) == 0;
}

/* Takes the words up to the next ";", "&&" or "||", without quotes and redirections. Returns false for a
 * construct that is not followed. */
static bool take_words(Arena *arena, const char **text, Strings *ret) {
    const char *at = *text + strspn(*text, SEPARATORS);
    while (*at && !strchr("#;&|", *at)) {
        Buffer word = {0};
        bool redirects = at[is_digit(*at)] == '>';
        if (redirects) {
            at += is_digit(*at);
            at += strspn(at, ">&" SEPARATORS);
        }
        char quote = '\0';
        for (; *at && (quote || !strchr(SEPARATORS ";&|>", *at)); at++) {
            if (*at == '`' || (!quote && strchr("()<\\", *at)) || starts_with(at, "$("))
                return false;
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? '\0' : *at);
            else
                buffer_append(arena, &word, at, 1);
        }
        if (quote)
            return false;
        if (!redirects)
            VEC_PUSH(arena, *ret, buffer_text(&word));
        at += strspn(at, SEPARATORS);
    }
    *text = at;
    return ret->n == 0 ||
           !matches_any(ret->items[0], STRINGS("if", "for", "while", "until", "case", "{", "!", "exec"));
}

static InstallStep modprobe_call(Arena *arena, Strings words) {
    InstallStep step = {INSTALL_MODPROBE};
    bool takes_all = false;
    for (size_t i = 1; i < words.n; i++) {
        const char *word = words.items[i];
        if (*word == '-' && word[1 + strspn(word + 1, "abiqsv")] == '\0') {
            takes_all |= strchr(word, 'a') != NULL;
            step.uses_blacklist |= strchr(word, 'b') != NULL;
            step.ignores_install |= strchr(word, 'i') != NULL;
        } else if (streq(word, "--all")) {
            takes_all = true;
        } else if (streq(word, "--use-blacklist")) {
            step.uses_blacklist = true;
        } else if (streq(word, "--ignore-install")) {
            step.ignores_install = true;
        } else if (*word == '-') {
            if (!matches_any(word, STRINGS("--quiet", "--syslog", "--verbose", "--first-time")))
                return (InstallStep){INSTALL_OPAQUE};
        } else if (!streq(word, "$CMDLINE_OPTS") && (takes_all || step.modules.n == 0)) {
            const char *name = strpbrk(word, "$/*?") ? NULL : modprobe_normalize(arena, word);
            if (!name)
                return (InstallStep){INSTALL_OPAQUE};
            VEC_PUSH(arena, step.modules, name);
        }
    }
    return step.modules.n > 0 ? step : (InstallStep){INSTALL_OPAQUE};
}

static InstallStep step_of(Arena *arena, Strings words) {
    const char *program = path_basename(words.items[0]);
    if (streq(program, "modprobe"))
        return modprobe_call(arena, words);
    if (streq(program, "exit"))
        return (InstallStep){words.n > 1 && leading_number(words.items[1]) ? INSTALL_FAIL : INSTALL_SUCCEED,
                             .exits = true};
    if (streq(program, "false"))
        return (InstallStep){INSTALL_FAIL};
    return (InstallStep){matches_any(program, STRINGS("true", ":", "echo", "printf", "logger", "sleep"))
                             ? INSTALL_SUCCEED
                             : INSTALL_OPAQUE};
}

InstallSteps modprobe_parse_install(Arena *arena, const char *command) {
    InstallSteps steps = {0};
    InstallCondition condition = INSTALL_ALWAYS;
    for (const char *at = command; *at && *at != '#';) {
        Strings words = {0};
        if (!take_words(arena, &at, &words) || ((*at == '&' || *at == '|') && at[1] != *at)) {
            steps.n = 0;
            VEC_PUSH(arena, steps, (InstallStep){INSTALL_OPAQUE});
            break;
        }
        if (words.n > 0) {
            VEC_PUSH(arena, steps, step_of(arena, words));
            VEC_LAST(steps).condition = condition;
        }
        condition = *at == '&' ? INSTALL_AFTER_SUCCESS : *at == '|' ? INSTALL_AFTER_FAILURE : INSTALL_ALWAYS;
        at += condition != INSTALL_ALWAYS ? 2 : *at == ';';
    }
    return steps;
}
