#include "formats/python-metadata.h"

enum {
    RECORDED_FILES_MAX = 4096,
    PATH_ENTRIES_MAX = 256,
};

const char *package_normal_name(Arena *arena, const char *name) {
    char *normal = arena_printf(arena, "%s", strings_join(arena, text_words(arena, name, "-_."), "-"));
    for (char *at = normal; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return normal;
}

/* A row is path,hash,size. Only the path can hold a comma, and it is then quoted. */
static RecordedFile parse_row(Arena *arena, const char *row, size_t length) {
    char *path = arena_strndup(arena, row, length);
    char *size = strrchr(path, ',');
    if (!size)
        return (RecordedFile){0};
    *size++ = '\0';
    char *hash = strrchr(path, ',');
    if (!hash)
        return (RecordedFile){0};
    *hash = '\0';
    return (RecordedFile){text_trim(arena, path, "\""), strtoull(size, NULL, 10)};
}

RecordedFiles record_parse(Arena *arena, const char *text) {
    RecordedFiles files = {0};
    for (const char *at = text; files.n < RECORDED_FILES_MAX && (at = strstr(at, ".so"));) {
        const char *row = at;
        while (row > text && row[-1] != '\n')
            row--;
        at = strchrnul(at, '\n');
        RecordedFile file = parse_row(arena, row, (size_t)(at - row));
        if (file.path && matches_any(file.path, STRINGS("*.so", "*.so.[0-9]*")))
            VEC_PUSH(arena, files, file);
    }
    return files;
}

Strings metadata_values(Arena *arena, const char *text, const char *field) {
    Strings values = {0};
    for (const char *line = text; *line && *line != '\n' && *line != '\r'; line += *line == '\n') {
        const char *rest = starts_with(starts_with(line, field) ?: "", ": ");
        if (rest)
            VEC_PUSH(arena, values, arena_strndup(arena, rest, strcspn(rest, "\r\n")));
        line = strchrnul(line, '\n');
    }
    return values;
}

static Requirements parse_requirements(Arena *arena, const char *text, bool of_extras) {
    Requirements requirements = {0};
    Strings values = metadata_values(arena, text, "Requires-Dist");
    FOR_EACH (value, values) {
        if ((strstr(value, "extra ==") != NULL) != of_extras)
            continue;
        const char *pin = strstr(arena_strndup(arena, value, strcspn(value, ";")), "==");
        VEC_PUSH(arena, requirements,
                 (Requirement){
                     package_normal_name(arena, arena_strndup(arena, value, strcspn(value, " ([;<=>!~\r"))),
                     pin ? text_trim(arena, arena_strndup(arena, pin, strcspn(pin, ",)")), "= \r") : NULL});
    }
    return requirements;
}

Requirements requirements_parse(Arena *arena, const char *text) {
    return parse_requirements(arena, text, false);
}

Requirements extras_parse(Arena *arena, const char *text) {
    return parse_requirements(arena, text, true);
}

/* Of the lines that are code, only this idiom is understood. */
static const char *literal_site(Arena *arena, const char *line) {
    const char *call = strstr(line, "addsitedir(");
    const char *quote = call ? call + strlen("addsitedir(") : "";
    const char *end = *quote == '"' || *quote == '\'' ? strchr(quote + 1, *quote) : NULL;
    return end && quote[1] == '/' && end[1] == ')'
               ? arena_strndup(arena, quote + 1, (size_t)(end - quote - 1))
               : NULL;
}

PathEntries pth_parse(Arena *arena, const char *text) {
    PathEntries entries = {0};
    Strings lines = text_words(arena, text, "\r\n");
    FOR_EACH (line, lines) {
        bool is_code = starts_with(line, "import ") || starts_with(line, "import\t");
        const char *path = is_code ? literal_site(arena, line) : text_trim(arena, line, BLANKS);
        if (*line != '#' && !is_empty(path) && entries.n < PATH_ENTRIES_MAX)
            VEC_PUSH(arena, entries, (PathEntry){path, is_code});
    }
    return entries;
}

const char *abridge_pth(Arena *arena, const char *text, const void *data) {
    (void)data;
    PathEntries entries = pth_parse(arena, text);
    Buffer kept = {0};
    FOR_EACH (entry, entries) {
        char quote = strchr(entry.path, '"') ? '\'' : '"';
        buffer_add(arena, &kept,
                   entry.is_site
                       ? arena_printf(arena, "import addsitedir(%c%s%c)\n", quote, entry.path, quote)
                       : arena_printf(arena, "%s\n", entry.path));
    }
    return buffer_text(&kept);
}

Strings conda_record_list(Arena *arena, const char *text, const char *key) {
    Strings list = {0};
    const char *label = arena_printf(arena, "\"%s\":", key);
    const char *at = strstr(text, label);
    at = at ? at + strlen(label) : "";
    at += strspn(at, BLANKS);
    if (*at != '[')
        return list;
    for (at++; *(at += strspn(at, BLANKS ",")) == '"'; at++) {
        const char *start = ++at;
        while (*at && *at != '"')
            at += *at == '\\' && at[1] ? 2 : 1;
        if (!*at)
            break;
        VEC_PUSH(arena, list, arena_strndup(arena, start, (size_t)(at - start)));
    }
    return list;
}

const char *assigned_value(Arena *arena, const char *text, const char *key) {
    Strings lines = text_words(arena, text, "\n");
    FOR_EACH (line, lines) {
        const char *rest = starts_with(line, key);
        const char *equals = rest && *rest && strchr(" :=", *rest) ? strchr(rest, '=') : NULL;
        const char *value = equals ? text_trim(arena, equals + 1, BLANKS "\"'") : NULL;
        if (value)
            return streq(value, "None") ? NULL : value;
    }
    return NULL;
}
