#include "formats/proc-files.h"

#include <linux/capability.h>

#define DELETED_MARK " (deleted)"

enum {
    MAPPED_FILES_MAX = 4096,
    VARIABLES_MAX = 2048,
    START_TIME_FIELD = 20,    /* counted from the end of the name */
    FILE_ACCESS_ID_FIELD = 4, /* after the key: real, effective, saved, file access */
};

static unsigned id_in(const char *word) {
    return (unsigned)strtoul(word, NULL, 10);
}

ProcessStatus process_status_parse(Arena *arena, const char *text) {
    ProcessStatus status = {0};
    Strings lines = text_words(arena, text, "\n");
    FOR_EACH (line, lines) {
        Strings words = text_words(arena, line, BLANKS);
        const char *key = words.n > 1 ? words.items[0] : "";
        if (streq(key, "State:"))
            status.is_zombie = streq(words.items[1], "Z");
        if (streq(key, "PPid:"))
            status.parent = (pid_t)leading_number(words.items[1]);
        if (streq(key, "Uid:") && words.n > FILE_ACCESS_ID_FIELD)
            status.user = id_in(words.items[FILE_ACCESS_ID_FIELD]);
        if (streq(key, "Gid:") && words.n > FILE_ACCESS_ID_FIELD) {
            status.group = id_in(words.items[FILE_ACCESS_ID_FIELD]);
            status.valid = true;
        }
        for (size_t i = 1; streq(key, "Groups:") && i < words.n; i++)
            VEC_PUSH(arena, status.groups, id_in(words.items[i]));
        if (streq(key, "CapEff:"))
            status.overrides_modes = strtoull(words.items[1], NULL, 16) >> CAP_DAC_OVERRIDE & 1;
        if (streq(key, "CapBnd:"))
            status.out_of_bounds = ~strtoull(words.items[1], NULL, 16);
        if (streq(key, "NoNewPrivs:"))
            status.no_new_privileges = streq(words.items[1], "1");
    }
    return status;
}

ProcessStat process_stat_parse(Arena *arena, const char *text) {
    const char *open = strchr(text, '(');
    const char *close = open ? strrchr(open, ')') : NULL;
    Strings fields = text_words(arena, close ?: "", " ");
    if (!close || fields.n <= START_TIME_FIELD)
        return (ProcessStat){0};
    return (ProcessStat){arena_strndup(arena, open + 1, (size_t)(close - open - 1)),
                         streq(fields.items[1], "Z"), (pid_t)leading_number(fields.items[2]),
                         strtoll(fields.items[START_TIME_FIELD], NULL, 10)};
}

MappedFile process_link_parse(Arena *arena, const char *target) {
    if (!ends_with(target, DELETED_MARK))
        return (MappedFile){target, false};
    return (MappedFile){arena_strndup(arena, target, strlen(target) - strlen(DELETED_MARK)), true};
}

MappedFiles process_maps_parse(Arena *arena, const char *text) {
    MappedFiles files = {0};
    Strings seen = {0};
    Strings lines = text_words(arena, text, "\n");
    FOR_EACH (line, lines) {
        const char *rights = strchr(line, ' ');
        const char *path = strstr(line, " /");
        bool is_code = rights && strlen(rights) > 3 && rights[3] == 'x';
        if (is_code && path && files.n < MAPPED_FILES_MAX && strings_add(arena, &seen, path + 1))
            VEC_PUSH(arena, files, process_link_parse(arena, path + 1));
    }
    return files;
}

Strings process_words_parse(Arena *arena, Span bytes) {
    Strings words = {0};
    for (const char *word; (word = span_string(bytes, 0)); bytes = span_from(bytes, strlen(word) + 1))
        VEC_PUSH(arena, words, word);
    return words;
}

Environment environment_of_assignments(Arena *arena, Strings assignments) {
    Environment environment = {0};
    for (size_t i = assignments.n; i-- > 0 && environment.n < VARIABLES_MAX;) {
        const char *equals = strchr(assignments.items[i], '=');
        const char *name =
            equals ? arena_strndup(arena, assignments.items[i], (size_t)(equals - assignments.items[i]))
                   : NULL;
        if (name && !environment_get(environment, name))
            VEC_PUSH(arena, environment, (Variable){name, equals + 1});
    }
    return environment;
}

const char *process_cgroup_parse(Arena *arena, const char *text) {
    Strings lines = text_words(arena, text, "\n");
    FOR_EACH (line, lines) {
        const char *path =
            starts_with(line + strspn(line, DIGITS), ":name=systemd:") ?: starts_with(line, "0::");
        if (path && !streq(path, "/"))
            return path;
    }
    return NULL;
}

IdMap id_map_parse(Arena *arena, const char *text) {
    Strings words = text_words(arena, text, BLANKS);
    IdMap map = {0};
    for (size_t i = 0; i + 2 < words.n; i += 3)
        VEC_PUSH(arena, map,
                 (IdRange){(uint32_t)strtoul(words.items[i], NULL, 10),
                           (uint32_t)strtoul(words.items[i + 1], NULL, 10),
                           (uint32_t)strtoul(words.items[i + 2], NULL, 10)});
    return map;
}
