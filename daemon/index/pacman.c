#include "index/pacman.h"

#include "base/path.h"
#include "host/text-excerpt.h"

enum {
    DESCRIPTION_BYTES_MAX = 1 << 20,
};

/* A field is its name between percent signs, a value on each line, and an empty line. */
static const char *field_of(Arena *arena, const char *description, const char *name) {
    const char *heading = arena_printf(arena, "%%%s%%\n", name);
    const char *start = strstr(description, heading);
    if (!start)
        return "";
    start += strlen(heading);
    const char *end = strstr(start, "\n\n") ?: start + strlen(start);
    return text_replace(arena, arena_strndup(arena, start, (size_t)(end - start)), "\n", " ");
}

static const char *keep_parsed_fields(Arena *arena, const char *description, const void *data) {
    (void)data;
    Buffer kept = {0};
    FOR_STRINGS (name, STRINGS("ARCH", "BASE", "DEPENDS", "PROVIDES", "CONFLICTS")) {
        const char *value = field_of(arena, description, name);
        if (*value)
            buffer_add(arena, &kept, arena_printf(arena, "%%%s%%\n%s\n\n", name, value));
    }
    return buffer_text(&kept);
}

/* As for pacman itself, the directory's name counts: NAME-VERSION-RELEASE. */
static const char *version_in(const char *name) {
    const char *release = strrchr(name, '-');
    const char *dash = release ? memrchr(name, '-', (size_t)(release - name)) : NULL;
    return dash && dash > name ? dash + 1 : NULL;
}

int pacman_read_packages(Host *host, SystemPackages *ret) {
    Arena *arena = host_arena(host);
    Resolution top = host_resolve(host, PACMAN_PACKAGES);
    int error = top.node ? host_list_error(host, top.node) : top.error;
    if (error || !top.node)
        return error == ENOTDIR ? -ENOENT : -error;

    Entries entries = host_list(host, top.node);
    FOR_EACH (entry, entries) {
        const char *version = version_in(entry.name);
        if (!version)
            continue;
        const char *path = arena_printf(arena, "%s/%s/desc", top.node->path, entry.name);
        const char *text = "";
        host_read_abridged(host, arena, path,
                           (TextExcerpt){"package", DESCRIPTION_BYTES_MAX, keep_parsed_fields}, &text);
        /* The directory is made before the files are unpacked, and the description is written after. */
        bool is_unfinished = host_resolve(host, path).error == ENOENT;
        VEC_PUSH(arena, *ret,
                 (SystemPackage){arena_strndup(arena, entry.name, (size_t)(version - 1 - entry.name)),
                                 version, field_of(arena, text, "ARCH"),
                                 is_unfinished ? PACKAGE_HALF_INSTALLED : PACKAGE_INSTALLED,
                                 field_of(arena, text, "BASE"), .depends = field_of(arena, text, "DEPENDS"),
                                 .provides = field_of(arena, text, "PROVIDES"),
                                 .conflicts = field_of(arena, text, "CONFLICTS")});
    }
    return 0;
}
