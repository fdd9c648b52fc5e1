#include "formats/dpkg-database.h"

#include <limits.h>

#include "base/path.h"

static const struct {
    const char *word;
    PackageState state;
} states[] = {
    {"installed", PACKAGE_INSTALLED},           {"unpacked", PACKAGE_UNCONFIGURED},
    {"half-configured", PACKAGE_UNCONFIGURED},  {"triggers-awaited", PACKAGE_UNCONFIGURED},
    {"triggers-pending", PACKAGE_UNCONFIGURED}, {"half-installed", PACKAGE_HALF_INSTALLED},
    {"config-files", PACKAGE_REMOVED},          {"not-installed", PACKAGE_PURGED},
};

/* "SELECTION FLAG STATE" */
static bool take_status(Arena *arena, SystemPackage *package, const char *value) {
    Strings words = text_words(arena, value, " ");
    FOR_ROWS (row, states) {
        if (words.n != 3 || !streq(words.items[2], row->word))
            continue;
        package->state = streq(words.items[1], "reinstreq") ? PACKAGE_HALF_INSTALLED : row->state;
        package->has_failed = streq(words.items[2], "half-configured");
        package->is_held = streq(words.items[0], "hold");
        package->is_unwanted = streq(words.items[0], "deinstall") || streq(words.items[0], "purge");
        return true;
    }
    return false;
}

/* Each line is " PATH HASH [FLAG...]", and the path may hold blanks. */
static Strings parse_conffiles(Arena *arena, const char *value) {
    Strings lines = text_words(arena, value, "\n"), paths = {0};
    FOR_EACH (line, lines) {
        char *path = arena_strdup(arena, line + strspn(line, " "));
        char *blank = NULL;
        while ((blank = strrchr(path, ' '))) {
            *blank = '\0';
            if (!streq(blank + 1, "obsolete") && !streq(blank + 1, "remove-on-upgrade"))
                break;
        }
        if (blank && path_is_absolute(path))
            VEC_PUSH(arena, paths, path);
    }
    return paths;
}

/* A line that starts with a blank continues the one before. */
static const char *end_of_field(const char *field) {
    const char *end = strchrnul(field, '\n');
    while (*end && (end[1] == ' ' || end[1] == '\t'))
        end = strchrnul(end + 1, '\n');
    return end;
}

/* NULL if the field has another name. */
static const char *value_of(Arena *arena, const char *field, const char *end, const char *label) {
    const char *value = *field == *label ? starts_with(field, label) : NULL;
    if (!value)
        return NULL;
    value += strspn(value, " \t");
    return arena_strndup(arena, value, (size_t)(end - value));
}

static const char *both_relations(Arena *arena, const char *first, const char *second) {
    return *first && second ? arena_printf(arena, "%s, %s", first, second) : second ?: first;
}

/* Moves `at` to the empty line that ends the stanza. */
static bool parse_stanza(Arena *arena, const char **at, const char *status, SystemPackage *ret) {
    SystemPackage package = {
        .name = "", .version = "", .architecture = "", .depends = "", .provides = "", .conflicts = ""};
    const char *source = NULL, *conffiles = "";
    for (const char *end; **at && **at != '\n'; *at = *end ? end + 1 : end) {
        const char *field = *at;
        end = end_of_field(field);
        package.name = value_of(arena, field, end, "Package:") ?: package.name;
        package.version = value_of(arena, field, end, "Version:") ?: package.version;
        package.architecture = value_of(arena, field, end, "Architecture:") ?: package.architecture;
        package.provides = value_of(arena, field, end, "Provides:") ?: package.provides;
        FOR_STRINGS (label, STRINGS("Depends:", "Pre-Depends:"))
            package.depends = both_relations(arena, package.depends, value_of(arena, field, end, label));
        FOR_STRINGS (label, STRINGS("Conflicts:", "Breaks:"))
            package.conflicts = both_relations(arena, package.conflicts, value_of(arena, field, end, label));
        status = value_of(arena, field, end, "Status:") ?: status;
        source = value_of(arena, field, end, "Source:") ?: source;
        conffiles = value_of(arena, field, end, "Conffiles:") ?: conffiles;
    }
    if (!*package.name || !take_status(arena, &package, status))
        return false;
    package.source = source ? arena_strndup(arena, source, strcspn(source, " ")) : package.name;
    package.configuration_files = parse_conffiles(arena, conffiles);
    *ret = package;
    return true;
}

SystemPackages dpkg_status_parse(Arena *arena, const char *text) {
    SystemPackages packages = {0};
    while (*(text += strspn(text, "\n"))) {
        SystemPackage package;
        if (parse_stanza(arena, &text, "", &package))
            VEC_PUSH(arena, packages, package);
    }
    return packages;
}

static bool stanza_matches(const char *stanza, const char *const *patterns) {
    const char *value = starts_with(stanza, "Package: ");
    char name[NAME_MAX + 1] = "";
    if (value)
        memcpy(name, value, MIN(strcspn(value, "\n"), NAME_MAX));
    return matches_any(name, patterns);
}

SystemPackages apt_list_parse(Arena *arena, const char *text, const char *const *patterns) {
    SystemPackages packages = {0};
    for (; text && *(text += strspn(text, "\n")); text = strstr(text, "\n\n")) {
        const char *at = text;
        SystemPackage package;
        if (stanza_matches(text, patterns) && parse_stanza(arena, &at, "unknown ok not-installed", &package))
            VEC_PUSH(arena, packages, package);
    }
    return packages;
}

static bool is_parsed(const char *field) {
    FOR_STRINGS (label, STRINGS("Package:", "Version:", "Architecture:", "Provides:", "Depends:",
                                "Pre-Depends:", "Conflicts:", "Breaks:", "Status:", "Source:", "Conffiles:"))
        if (*field == *label && starts_with(field, label))
            return true;
    return false;
}

const char *dpkg_stanzas_abridge(Arena *arena, const char *text, const char *const *patterns) {
    Buffer kept = {0};
    for (; text && *(text += strspn(text, "\n")); text = strstr(text, "\n\n")) {
        if (patterns && !stanza_matches(text, patterns))
            continue;
        for (const char *field = text, *end; *field && *field != '\n'; field = *end ? end + 1 : end) {
            end = end_of_field(field);
            if (is_parsed(field)) {
                buffer_append(arena, &kept, field, (size_t)(end - field));
                buffer_add(arena, &kept, "\n");
            }
        }
        buffer_add(arena, &kept, "\n");
    }
    return buffer_text(&kept);
}

Strings dpkg_relation_names(Arena *arena, const char *field) {
    Strings relations = text_words(arena, field, ",|"), names = {0};
    FOR_EACH (relation, relations) {
        const char *name = relation + strspn(relation, BLANKS);
        size_t length = strcspn(name, BLANKS ":(");
        if (length > 0)
            VEC_PUSH(arena, names, arena_strndup(arena, name, length));
    }
    return names;
}

/* Three whole lines each. */
Diversions dpkg_diversions_parse(Arena *arena, const char *text) {
    Strings lines = text_split(arena, text, "\n");
    Diversions diversions = {0};
    for (size_t i = 0; i + 3 < lines.n; i += 3) {
        const char **line = &lines.items[i];
        if (path_is_absolute(line[0]) && path_is_absolute(line[1]))
            VEC_PUSH(arena, diversions, (Diversion){line[0], line[1], streq(line[2], ":") ? NULL : line[2]});
    }
    return diversions;
}
