#include "formats/settings.h"

#include <strings.h>

#include "base/path.h"

static Strings lines_without_comments(Arena *arena, const char *text) {
    Strings lines = text_words(arena, text, "\n");
    for (size_t i = 0; i < lines.n; i++)
        lines.items[i] =
            text_trim(arena, arena_strndup(arena, lines.items[i], strcspn(lines.items[i], "#")), BLANKS);
    return lines;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

LdConfLines ld_conf_parse(Arena *arena, const char *text) {
    LdConfLines parsed = {0};
    Strings lines = lines_without_comments(arena, text);
    FOR_EACH (line, lines) {
        const char *patterns = starts_with(line, "include");
        if (patterns && is_blank(*patterns)) {
            Strings words = text_words(arena, patterns, " \t");
            FOR_EACH (pattern, words)
                VEC_PUSH(arena, parsed, (LdConfLine){.include = true, .text = pattern});
        } else if (*line &&
                   !(strncasecmp(line, "hwcap", strlen("hwcap")) == 0 && is_blank(line[strlen("hwcap")]))) {
            VEC_PUSH(arena, parsed, (LdConfLine){.text = path_strip_slashes(arena, line)});
        }
    }
    return parsed;
}

Strings ld_preload_parse(Arena *arena, const char *text) {
    return text_words(arena, strings_join(arena, lines_without_comments(arena, text), " "), ": \t");
}

const char *os_release_value(Arena *arena, const char *text, const char *key) {
    Strings lines = text_words(arena, text, "\n");
    FOR_EACH (line, lines) {
        const char *rest = starts_with(line, key);
        if (rest && *rest == '=')
            return text_trim(arena, rest + 1, BLANKS "\"'");
    }
    return NULL;
}

Strings shebang_parse(Arena *arena, Span head) {
    if (!span_starts_with(head, "#!"))
        return (Strings){0};
    char *line = arena_strndup(arena, (const char *)head.data + 2, head.size - 2);
    line[strcspn(line, "\n")] = '\0';
    return text_words(arena, line, " \t");
}

const char *module_version_parse(Arena *arena, const char *text) {
    Strings words = text_words(arena, arena_strndup(arena, text, strcspn(text, "\n")), BLANKS);
    FOR_EACH (word, words)
        if (is_digit(word[0]) && strchr(word, '.') && !word[strspn(word, DIGITS ".")])
            return word;
    return NULL;
}
