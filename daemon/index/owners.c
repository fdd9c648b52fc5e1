#include "index/owners.h"

#include "base/path.h"
#include "base/string-set.h"
#include "catalog/families.h"
#include "host/text-excerpt.h"
#include "index/dpkg.h"
#include "index/installer.h"
#include "index/rpm.h"
#include "index/system-packages.h"
#include "loader/processor.h"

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
    {INSTALLER_SYSTEM, NULL, DPKG_LISTS "/*.list", false, ".list", 0},
    {INSTALLER_SYSTEM, NULL, "var/lib/pacman/local/*/files", true, "", 2},
    {INSTALLER_CONDA, "conda-meta", "conda-meta/*.json", false, ".json", 2},
    {INSTALLER_PIP, "../site-packages", "*.dist-info/RECORD", true, ".dist-info", 1},
    {INSTALLER_PIP, "../dist-packages", "*.dist-info/RECORD", true, ".dist-info", 1},
};

static const Database *const dpkg = &databases[0];

/* No simulated repair edits a database, so all layers share what has been read. */
typedef struct Memo {
    StringMap lists;     /* Strings, by a database's pattern below its top */
    StringMap libraries; /* Strings, by a list's path */
} Memo;

static Memo *memo_of(Host *host) {
    return host_memo(host, databases, sizeof(Memo));
}

static Strings lists_of(Host *host, const Database *database, const char *top) {
    Arena *arena = host_arena(host);
    StringMap *known = &memo_of(host)->lists;
    const char *pattern = path_join(arena, top, database->lists);
    Strings *lists = string_map_get(known, pattern);
    if (!lists) {
        lists = ARENA_NEW(arena, Strings, 0);
        *lists = host_glob_in(host, top, database->lists);
        string_map_put(arena, known, pattern, lists);
    }
    return *lists;
}

/* A line is a bare path, a JSON string, or a CSV row that starts with the path. */
static Strings lines_with_libraries(Arena *arena, const char *text) {
    Strings paths = {0};
    for (const char *mark; (mark = strstr(text, ".so")); text = strchrnul(mark, '\n')) {
        const char *line = mark;
        while (line > text && line[-1] != '\n')
            line--;
        line += strspn(line, " \t\"/");
        VEC_PUSH(arena, paths, arena_strndup(arena, line, strcspn(line, "\",\r\n")));
    }
    return paths;
}

/* Other lines of a conda record may have ".so" too, such as an address with a token. */
static const char *keep_libraries(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings paths = lines_with_libraries(arena, text), kept = {0};
    FOR_EACH (path, paths)
        if (strstr(path, ".so"))
            VEC_PUSH(arena, kept, path);
    return strings_join(arena, kept, "\n");
}

/* As paths from the database's top. */
static Strings libraries_in(Host *host, const char *list) {
    Arena *arena = host_arena(host);
    StringMap *known = &memo_of(host)->libraries;
    Strings *paths = string_map_get(known, list);
    if (paths)
        return *paths;

    _cleanup_(arena_done) Arena scratch = {0};
    TextExcerpt excerpt = !ends_with(list, ".json")
                              ? excerpt_of_lines_with(&scratch, ".so", FILE_LIST_BYTES_MAX)
                              : (TextExcerpt){"libraries", FILE_LIST_BYTES_MAX, keep_libraries};
    const char *text = NULL;
    paths = ARENA_NEW(arena, Strings, 0);
    if (host_read_abridged(host, &scratch, list, excerpt, &text) == 0)
        *paths = lines_with_libraries(arena, text);
    if (path_below(list, DPKG_LISTS))
        dpkg_apply_diversions(host, list, *paths);
    string_map_put(arena, known, list, paths);
    return *paths;
}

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

static bool is_top(Host *host, const Database *database, const Node *directory) {
    if (!database->marker)
        return directory == directory->parent;
    const char *own_name = starts_with(database->marker, "../");
    return own_name ? streq(directory->name, own_name)
                    : !host_child(host, directory, database->marker)->error;
}

/* A file of this name, or with no file, an entry of this name that is gone. */
typedef struct Wanted {
    const char *name;
    const Node *file;
} Wanted;

static bool is_wanted(Host *host, const char *top, const char *line, Wanted wanted) {
    if (!streq(path_basename(line), wanted.name))
        return false;
    const char *path = path_join(host_arena(host), top, line);
    return wanted.file ? same_file(wanted.file, host_entry(host, path)) : !host_exists(host, path);
}

static const char *first_list_with(Host *host, Strings lists, const char *top, Wanted wanted) {
    FOR_EACH (list, lists) {
        Strings lines = libraries_in(host, list);
        FOR_EACH (line, lines)
            if (is_wanted(host, top, line, wanted))
                return list;
    }
    return NULL;
}

/* Most packages have the name of their library in their own, or else that of its maker. */
static Strings namesakes(Arena *arena, Strings lists, const char *top, const char *name) {
    const char *stem = library_stem(arena, name);
    stem = starts_with(stem, "lib") ?: stem;
    stem = arena_strndup(arena, stem, strcspn(stem, "_-"));
    const char *vendor = family_of(name) ? family_of(name)->vendor : stem;
    Strings alike = {0};
    FOR_EACH (list, lists)
        if (strcasestr(list + strlen(top), stem) || strcasestr(list + strlen(top), vendor))
            VEC_PUSH(arena, alike, list);
    return alike;
}

static Owner search_database(Host *host, const Database *database, const char *top, Wanted wanted) {
    Arena *arena = host_arena(host);
    Strings likely = database == dpkg ? dpkg_likely_lists(host, wanted.name, wanted.file) : (Strings){0};
    const char *list = first_list_with(host, likely, top, wanted);
    if (!list && (database != dpkg || !wanted.file || dpkg_may_own(host, wanted.file))) {
        Strings all = lists_of(host, database, top);
        list = first_list_with(host, namesakes(arena, all, top, wanted.name), top, wanted)
                   ?: first_list_with(host, all, top, wanted);
    }
    return list ? owner_of_list(arena, database, top, list) : (Owner){0};
}

static Owner owner_in(Host *host, const Database *database, const Node *file) {
    Owner owner = {0};
    for (const Node *above = file; above != above->parent && !owner.package; above = above->parent)
        if (is_top(host, database, above->parent))
            owner = search_database(host, database, above->parent->path, (Wanted){file->name, file});
    return owner;
}

static Owner search_rpm(Host *host, Wanted wanted) {
    RpmHeaders packages = rpm_packages_with(host, wanted.name);
    Owner owner = {0};
    FOR_EACH (package, packages)
        FOR_EACH (file, package.files)
            if ((wanted.file || !file.is_ghost) && is_wanted(host, "/", file.path + 1, wanted))
                owner = (Owner){package.name, package.version, INSTALLER_SYSTEM, "/"};
    owner.is_unknown = !owner.package && rpm_unread_database(host).path;
    return owner;
}

/* Those who keep no lists of the kind above. */
static Owner search_others(Host *host, Wanted wanted) {
    Owner owner = search_rpm(host, wanted);
    if (owner.package || !(wanted.file ? run_installation_has(host, wanted.file)
                                       : run_installation_has_lost(host, wanted.name)))
        return owner;
    const RunInstallation *run = run_installation(host);
    return (Owner){run->file_name, run->version ?: "", INSTALLER_NVIDIA, "/"};
}

Owner owner_of(Host *host, const Node *file) {
    /* The system's packages bring Python's records along, but hardly outside /usr/lib. */
    bool system_first = starts_with(file->path, "/usr/lib");
    Owner owner = {0};
    FOR_ROWS (database, databases)
        if (!owner.package && (system_first || database->installer != INSTALLER_SYSTEM))
            owner = owner_in(host, database, file);
    FOR_ROWS (database, databases)
        if (!owner.package && !system_first && database->installer == INSTALLER_SYSTEM)
            owner = owner_in(host, database, file);
    return owner.package ? owner : search_others(host, (Wanted){file->name, file});
}

const char *package_version_of(Host *host, const Node *file) {
    FOR_ROWS (database, databases) {
        Owner owner = database->version_fields > 0 ? owner_in(host, database, file) : (Owner){0};
        if (owner.package)
            return owner.version;
    }
    return NULL;
}

Owner owner_of_lost_file(Host *host, const char *prefix, const char *name) {
    bool is_conda = host_exists(host, path_join(host_arena(host), prefix, "conda-meta"));
    Owner owner = {0};
    FOR_ROWS (database, databases)
        if (!owner.package && database->installer == (is_conda ? INSTALLER_CONDA : INSTALLER_SYSTEM))
            owner = search_database(host, database, is_conda ? prefix : "/", (Wanted){name});
    return owner.package || is_conda ? owner : search_others(host, (Wanted){name});
}

static void claim_files(Host *host, const Database *database, const char *top, Nodes files, Owners owners) {
    Strings lists = lists_of(host, database, top);
    FOR_EACH (list, lists) {
        Strings lines = libraries_in(host, list);
        FOR_EACH (line, lines) {
            const char *name = path_basename(line);
            for (size_t i = 0; i < files.n; i++)
                if (!owners.items[i].package && streq(files.items[i]->name, name) &&
                    is_wanted(host, top, line, (Wanted){name, files.items[i]}))
                    owners.items[i] = owner_of_list(host_arena(host), database, top, list);
        }
    }
}

Owners owners_of(Host *host, Nodes files) {
    Arena *arena = host_arena(host);
    Owners owners = {.items = arena_alloc(arena, files.n, sizeof(Owner)), .n = files.n};

    FOR_ROWS (database, databases) {
        Strings tops = {0};
        FOR_EACH (file, files) {
            for (const Node *above = file; above != above->parent; above = above->parent)
                if (is_top(host, database, above->parent))
                    strings_add(arena, &tops, above->parent->path);
        }
        FOR_EACH (top, tops)
            claim_files(host, database, top, files, owners);
    }

    Strings names = {0};
    for (size_t i = 0; i < files.n; i++)
        if (!owners.items[i].package)
            VEC_PUSH(arena, names, files.items[i]->name);
    rpm_look_up(host, names);
    for (size_t i = 0; i < files.n; i++)
        if (!owners.items[i].package)
            owners.items[i] = search_others(host, (Wanted){files.items[i]->name, files.items[i]});
    return owners;
}

bool system_package_is_installed(Host *host, const char *name) {
    if (dpkg_list_of(host, name, host_architecture(host)->debian_name))
        return true;
    return likely_database(host) != DATABASE_DPKG && system_package_named(host, name);
}
