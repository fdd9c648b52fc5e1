#include "formats/unit-file.h"

#include "base/span.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

enum {
    GROUPS_MAX = 256
};

/* A backslash at the end continues a line, and comments within a continued line are passed over. */
static Strings logical_lines(Arena *arena, const char *text) {
    Strings joined = {0};
    Buffer pending = {0};
    Strings lines = text_split(arena, starts_with(text, UTF8_MARK) ?: text, "\n");
    FOR_EACH (raw, lines) {
        const char *line = text_trim(arena, raw, BLANKS);
        if (*line == '#' || *line == ';')
            continue;
        bool continues = ends_with(line, "\\") && !ends_with(line, "\\\\");
        buffer_append(arena, &pending, line, strlen(line) - continues);
        if (continues) {
            buffer_add(arena, &pending, " ");
            continue;
        }
        VEC_PUSH(arena, joined, buffer_text(&pending));
        pending = (Buffer){0};
    }
    VEC_PUSH(arena, joined, buffer_text(&pending));
    return joined;
}

static Setting setting_in(Arena *arena, const char *line) {
    const char *equals = strchr(line, '=');
    if (!equals)
        return (Setting){0};
    return (Setting){text_trim(arena, arena_strndup(arena, line, (size_t)(equals - line)), BLANKS),
                     text_trim(arena, equals + 1, BLANKS)};
}

void unit_file_parse(Arena *arena, const char *text, const char *section, Settings *settings) {
    const char *heading = arena_printf(arena, "[%s]", section);
    bool inside = false;
    Strings lines = logical_lines(arena, text);
    FOR_EACH (line, lines) {
        if (*line == '[')
            inside = streq(line, heading);
        else if (inside && strchr(line, '='))
            VEC_PUSH(arena, *settings, setting_in(arena, line));
    }
}

Strings key_file_groups(Arena *arena, const char *text) {
    Strings groups = {0};
    Strings lines = logical_lines(arena, text);
    FOR_EACH (line, lines)
        if (*line == '[' && ends_with(line, "]") && groups.n < GROUPS_MAX)
            strings_add(arena, &groups, arena_strndup(arena, line + 1, strlen(line) - strlen("[]")));
    return groups;
}

const char *key_file_value(Arena *arena, const char *text, const char *group, const char *key) {
    Settings settings = {0};
    unit_file_parse(arena, text, group, &settings);
    const char *written = NULL;
    FOR_EACH (setting, settings)
        if (streq_ptr(setting.key, key))
            written = setting.value;

    static const char letters[] = "snrt\\";
    Buffer value = {0};
    for (const char *at = written; at && *at; at++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        buffer_append(arena, &value, letter ? &" \n\r\t\\"[letter - letters] : at, 1);
        at += letter != NULL;
    }
    return written ? buffer_text(&value) : NULL;
}

Strings key_file_list(Arena *arena, const char *text, const char *group, const char *key) {
    return text_words(arena, key_file_value(arena, text, group, key) ?: "", ";");
}

/* `at` is past the backslash. Returns what follows the escape. */
static const char *take_escape(Arena *arena, const char *at, Buffer *word) {
    static const char letters[] = "nts";
    static const char meanings[] = "\n\t ";
    const char *known = strchr(letters, *at);
    if (*at == 'x' && strspn(at + 1, DIGITS "abcdefABCDEF") >= 2) {
        char byte = (char)strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
        buffer_append(arena, word, &byte, 1);
        return at + 3;
    }
    buffer_append(arena, word, known ? &meanings[known - letters] : at, 1);
    return at + 1;
}

Strings unit_words(Arena *arena, const char *value) {
    Strings words = {0};
    for (const char *at = value; *(at += strspn(at, BLANKS));) {
        Buffer word = {0};
        for (char quote = '\0'; *at && (quote || !strchr(BLANKS, *at));) {
            if (*at == '\\' && at[1])
                at = take_escape(arena, at + 1, &word);
            else if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ^ *at++);
            else
                buffer_append(arena, &word, at++, 1);
        }
        VEC_PUSH(arena, words, buffer_text(&word));
    }
    return words;
}

static const char *quoted(Arena *arena, const char *text, const char *special, const char *backslash,
                          bool has_specifiers) {
    Buffer out = {0};
    for (; *text; text++) {
        if (strchr(special, *text))
            buffer_add(arena, &out, backslash);
        if (*text == '%' && has_specifiers)
            buffer_add(arena, &out, "%");
        if (*text == '\\')
            buffer_add(arena, &out, backslash);
        else
            buffer_append(arena, &out, text, 1);
    }
    return arena_printf(arena, "\"%s\"", buffer_text(&out));
}

const char *unit_quote(Arena *arena, const char *text) {
    return quoted(arena, text, "\"\\", "\\", true);
}

const char *environment_file_quote(Arena *arena, const char *text) {
    return quoted(arena, text, "\"\\$`", "\\", false);
}

/* The entry's own escapes are undone before the quoting is, so each backslash is doubled. */
const char *desktop_quote(Arena *arena, const char *text) {
    return quoted(arena, text, "\"\\$`", "\\\\", true);
}

static const char *environment_file_value(Arena *arena, const char *at) {
    Buffer value = {0};
    char quote = '\0';
    if (*at == '"' || *at == '\'')
        quote = *at++;
    for (; *at; at++) {
        if (*at == quote) {
            quote = '\0';
            continue;
        }
        at += *at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\"\\$`", at[1]));
        buffer_append(arena, &value, at, 1);
    }
    return buffer_text(&value);
}

Strings environment_file_parse(Arena *arena, const char *text) {
    Strings assignments = {0};
    Strings lines = logical_lines(arena, text);
    FOR_EACH (line, lines) {
        Setting setting = setting_in(arena, line);
        if (!is_empty(setting.key) && !setting.key[strspn(setting.key, NAME_CHARACTERS)])
            VEC_PUSH(arena, assignments,
                     arena_printf(arena, "%s=%s", setting.key, environment_file_value(arena, setting.value)));
    }
    return assignments;
}
