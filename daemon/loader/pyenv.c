#include "loader/pyenv.h"

#include "base/path.h"
#include "formats/python-metadata.h"
#include "host/text-excerpt.h"

enum {
    SHIM_BYTES_MAX = 4096,
    VERSIONS_MAX = 32,
};

const char *pyenv_root_of(Host *host, const Library *file) {
    if (!file->node || file->node->size > SHIM_BYTES_MAX || !streq(file->node->parent->name, "shims"))
        return NULL;
    Arena *arena = host_arena(host);
    const char *setting = "export PYENV_ROOT";
    const char *lines =
        host_text_excerpt(host, file->path, excerpt_of_lines_with(arena, setting, SHIM_BYTES_MAX));
    return assigned_value(arena, lines ?: "", setting);
}

static const char *version_file(Host *host, const char *root) {
    const Node *directory = host_options(host)->directory ? host_directory(host, ".") : NULL;
    for (; directory; directory = directory == directory->parent ? NULL : directory->parent) {
        const char *path = path_join(host_arena(host), directory->path, ".python-version");
        if (host_exists(host, path))
            return path;
    }
    return path_join(host_arena(host), root, "version");
}

static Strings selected_versions(Host *host, const char *root, Environment environment) {
    Arena *arena = host_arena(host);
    const char *list = environment_get(environment, "PYENV_VERSION");
    if (!is_empty(list))
        return text_words(arena, list, ":");

    Strings lines = text_words(arena, host_read_text(host, version_file(host, root)) ?: "", "\n");
    Strings versions = {0};
    FOR_EACH (line, lines) {
        Strings words = text_words(arena, line, BLANKS);
        if (words.n > 0 && *words.items[0] != '#' && !strstr(words.items[0], ".."))
            VEC_PUSH(arena, versions, words.items[0]);
    }
    return versions;
}

/* "3.12" stands for the newest final 3.12.x that is installed. */
static const char *installed_version(Host *host, const Node *versions, const char *wanted) {
    if (host_resolve_at(host, versions, wanted).node)
        return wanted;
    wanted = starts_with(wanted, "python-") ?: wanted;
    Entries entries = host_list(host, versions);
    const char *best = NULL;
    FOR_EACH (entry, entries) {
        const char *rest = starts_with(entry.name, wanted);
        bool is_final = !matches_any(
            entry.name, STRINGS("*-dev", "*-src", "*-latest", "*[0-9][ab][0-9]*", "*rc[0-9]*", "*[0-9]t"));
        if (rest && (!*rest || (strchr("-.", *rest) && is_final)) &&
            (!best || version_compare(entry.name, best) > 0))
            best = entry.name;
    }
    return best;
}

const char *pyenv_command(Host *host, const char *root, const char *name, Environment environment) {
    Arena *arena = host_arena(host);
    const Node *versions = host_directory(host, path_join(arena, root, "versions"));
    Strings selected = versions ? selected_versions(host, root, environment) : (Strings){0};
    selected.n = MIN(selected.n, VERSIONS_MAX);
    FOR_EACH (wanted, selected) {
        if (streq(wanted, "system"))
            break;
        const char *version = installed_version(host, versions, wanted);
        const char *path = version ? arena_printf(arena, "%s/versions/%s/bin/%s", root, version, name) : NULL;
        if (path && host_exists(host, path))
            return path;
    }
    return NULL;
}
