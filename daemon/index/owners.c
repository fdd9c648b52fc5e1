#include "index/owners.h"

#include "base/path.h"
#include "formats/architecture.h"

enum {
    FILE_LIST_BYTES_MAX = 64 << 20,
};

/* Each keeps one list for each package, with one path on a line. */
typedef struct Database {
    Installer installer;
    const char *marker;      /* a directory above the files, which the paths count from; NULL for the root */
    const char *lists;       /* a pattern, from that directory */
    bool named_by_parent;    /* the list's directory, not the list itself, is named after the package */
    const char *name_ends;   /* what follows the name */
    unsigned version_fields; /* how many fields after a "-" follow it too */
} Database;

static const Database databases[] = {
    {INSTALLER_SYSTEM, NULL, "var/lib/dpkg/info/*.list", false, ".list", 0},
    {INSTALLER_SYSTEM, NULL, "var/lib/pacman/local/*/files", true, "", 2},
    {INSTALLER_CONDA, "conda-meta", "conda-meta/*.json", false, ".json", 2},
    {INSTALLER_PIP, "../site-packages", "*.dist-info/RECORD", true, ".dist-info", 1},
    {INSTALLER_PIP, "../dist-packages", "*.dist-info/RECORD", true, ".dist-info", 1},
};

typedef struct Census {
    Host *host;
    Nodes files;
    Owners owners;
    const char *lost_name; /* of a file that a list has and the disk has not, or NULL */
    Owner loser;
} Census;

static Owner owner_of_list(Arena *arena, const Database *database, const char *top, const char *list) {
    const char *base = path_basename(database->named_by_parent ? path_dirname(arena, list) : list);
    char *name = arena_strndup(arena, base, strlen(base) - strlen(database->name_ends));
    Owner owner = {.package = name, .version = "", .installer = database->installer, .top = top};
    char *dash = NULL;
    for (unsigned i = 0; i < database->version_fields && (dash = strrchr(name, '-')); i++) {
        *dash = '\0';
        owner.version = dash + 1;
    }
    return owner;
}

/* A line is a bare path, a JSON string, or a CSV row that starts with the path. */
static void match_line(Census *census, const Owner *owner, char *line) {
    line += strspn(line, " \t\"/");
    line[strcspn(line, "\",\r")] = '\0';
    const char *name = path_basename(line);

    if (streq_ptr(name, census->lost_name) &&
        !host_exists(census->host, path_join(host_arena(census->host), owner->top, line)))
        census->loser = *owner;
    for (size_t i = 0; i < census->files.n; i++) {
        const Node *file = census->files.items[i];
        if (!census->owners.items[i].package && streq(file->name, name) &&
            same_file(file, host_entry(census->host, path_join(host_arena(census->host), owner->top, line))))
            census->owners.items[i] = *owner;
    }
}

static void search_database(Census *census, const Database *database, const char *top) {
    Arena *arena = host_arena(census->host);
    Strings lists = host_glob_in(census->host, top, database->lists);
    FOR_EACH (list, lists) {
        _cleanup_(arena_done) Arena scratch = {0};
        Span content = {0};
        if (host_read_into(census->host, &scratch, list, FILE_LIST_BYTES_MAX, &content) < 0 ||
            !span_after(content, ".so").data)
            continue;

        Owner owner = owner_of_list(arena, database, top, list);
        char *rest = arena_strdup(&scratch, (const char *)content.data);
        for (char *line; (line = strsep(&rest, "\n"));)
            if (strstr(line, ".so"))
                match_line(census, &owner, line);
    }
}

static bool is_top(Host *host, const Database *database, const Node *directory) {
    if (!database->marker)
        return directory == directory->parent;
    const char *own_name = starts_with(database->marker, "../");
    return own_name ? streq(directory->name, own_name)
                    : !host_child(host, directory, database->marker)->error;
}

Owners owners_of(Host *host, Nodes files) {
    Arena *arena = host_arena(host);
    Census census = {.host = host, .files = files};
    census.owners = (Owners){.items = arena_alloc(arena, files.n, sizeof(Owner)), .n = files.n};

    FOR_ROWS (database, databases) {
        Strings tops = {0};
        FOR_EACH (file, files) {
            for (const Node *above = file; above != above->parent; above = above->parent)
                if (is_top(host, database, above->parent))
                    strings_add(arena, &tops, above->parent->path);
        }
        FOR_EACH (top, tops)
            search_database(&census, database, top);
    }
    return census.owners;
}

Owner owner_of(Host *host, const Node *file) {
    return owners_of(host, (Nodes){.items = &file, .n = 1}).items[0];
}

Owner owner_of_lost_file(Host *host, const char *prefix, const char *name) {
    Census census = {.host = host, .lost_name = name};
    bool is_conda = host_exists(host, path_join(host_arena(host), prefix, "conda-meta"));
    FOR_ROWS (database, databases)
        if (database->installer == (is_conda ? INSTALLER_CONDA : INSTALLER_SYSTEM))
            search_database(&census, database, is_conda ? prefix : "/");
    return census.loser;
}

bool system_package_is_installed(Host *host, const char *name) {
    Arena *arena = host_arena(host);
    const char *native = arena_printf(arena, "%s:%s", name, architecture_native()->debian_name);
    FOR_ROWS (database, databases) {
        Strings lists =
            database->installer == INSTALLER_SYSTEM ? host_glob_in(host, "/", database->lists) : (Strings){0};
        FOR_EACH (list, lists)
            if (matches_any(owner_of_list(arena, database, "/", list).package, STRINGS(name, native)))
                return true;
    }
    return false;
}
