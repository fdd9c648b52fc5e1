#include "index/rpm.h"

#include "base/json.h"
#include "base/path.h"
#include "formats/rpm-database.h"

/* Fedora and SUSE have moved it, and left a link at the old place. */
static const char *const directories[] = {"/usr/lib/sysimage/rpm", "/var/lib/rpm", NULL};

#define LIBRARY_MARK ".so"

enum {
    EXCERPT_VALUES_MAX = 1 << 20,
};

typedef struct Form {
    const char *packages;
    const char *companion;
    bool needs_companion; /* where there is one. An index can be done without, and a log cannot */
    RpmSearch *search;
} Form;

/* In the order in which rpm tries them. */
static const Form forms[] = {
    {"rpmdb.sqlite", "rpmdb.sqlite-wal", true, rpm_sqlite_search},
    {"Packages.db", "Index.db", false, rpm_ndb_search},
    {"Packages", "Basenames", false, rpm_berkeley_search},
};

/* No simulated repair edits a database, so all layers share what has been read. */
typedef struct Memo {
    StringMap by_file; /* RpmHeaders, by a base name */
    BlindSpot unread;
    RpmHeaders *with_libraries; /* of a snapshot */
} Memo;

static Memo *memo_of(const Host *host) {
    return host_memo(host, forms, sizeof(Memo));
}

static int open_in(Host *host, const Node *directory, const char *name, OpenFile *ret) {
    Resolution resolution = host_resolve_at(host, directory, name);
    int r = resolution.node ? host_open(host, resolution.node, ret) : -resolution.error;
    if (r == 0)
        open_file_stop_read_ahead(ret);
    return r;
}

/* A snapshot keeps what a search has found, as JSON, and nothing of the database itself. */
typedef struct Excerpting {
    Host *host;
    const Form *form;
    const Node *packages;
    const Node *companion; /* optional */
    const char *name;
    RpmQuery query;
    Reader *packages_file;
    bool is_sound;
} Excerpting;

static Span search_with_companion(Arena *arena, Reader *companion, void *data) {
    (void)arena;
    Excerpting *work = data;
    work->is_sound = work->form->search(work->packages_file, companion, &work->query);
    if (companion && !work->form->needs_companion)
        companion->error = 0;
    return span_of_text("");
}

static void add_package(json_object *list, const RpmHeader *header) {
    json_object *package = json_append_object(list);
    json_set_string(package, "name", header->name);
    json_set_string(package, "version", header->version);
    json_set_string(package, "architecture", header->architecture);
    json_object *files = json_set_array(package, "files");
    FOR_EACH (file, header->files)
        json_set_string(json_append_object(files), file.is_ghost ? "ghost" : "path", file.path);
}

/* The companion is read within an excerpt too, an empty one, so that none of its bytes are kept. */
static Span make_excerpt(Arena *arena, Reader *packages, void *data) {
    Excerpting *work = data;
    work->packages_file = packages;
    if (work->companion)
        host_excerpt_text(work->host, work->companion,
                          (Excerpt){work->name, search_with_companion, work, true});
    else
        search_with_companion(arena, NULL, work);
    if (!work->is_sound)
        return span_of_text("damaged");
    _cleanup_(json_putp) json_object *list = json_object_new_array();
    FOR_EACH (header, work->query.found)
        add_package(list, &header);
    return span_of_text(arena_strdup(arena, json_format(list)));
}

static RpmHeader header_from_json(Arena *arena, json_object *package) {
    RpmHeader header = {json_member_bytes(arena, package, "name") ?: "",
                        json_member_bytes(arena, package, "version") ?: "",
                        json_member_bytes(arena, package, "architecture") ?: ""};
    FOR_JSON (file, json_member(package, "files")) {
        const char *ghost = json_member_bytes(arena, file.value, "ghost");
        const char *path = ghost ?: json_member_bytes(arena, file.value, "path");
        if (path && path_is_absolute(path))
            VEC_PUSH(arena, header.files, (RpmFile){path, ghost});
    }
    return header;
}

/* Appends what the work's query finds. */
static int read_excerpt(Excerpting work, RpmHeaders *headers) {
    Span text = {0};
    int r = host_excerpt(work.host, work.packages, (Excerpt){work.name, make_excerpt, &work, true}, &text);
    if (r < 0)
        return r;
    _cleanup_(json_putp) json_object *list =
        json_parse_capped((const char *)text.data, text.size, EXCERPT_VALUES_MAX);
    FOR_JSON (package, list)
        VEC_PUSH(work.query.arena, *headers, header_from_json(work.query.arena, package.value));
    return list ? 0 : -EBADMSG;
}

/* Every package with all of its libraries, so that a replay knows the owner of one that nobody asked for. */
static int read_libraries(Excerpting work, RpmHeaders *ret) {
    Memo *memo = memo_of(work.host);
    work.name = "packages and libraries";
    work.query.name_part = LIBRARY_MARK;
    int r = memo->with_libraries ? 0 : read_excerpt(work, ret);
    if (r == 0 && !memo->with_libraries)
        memo->with_libraries = arena_copy(work.query.arena, ret, sizeof(*ret));
    if (r == 0)
        *ret = VEC_CLONE(*memo->with_libraries);
    return r;
}

static void add_owners(RpmHeaders all, const char *name, RpmQuery *query) {
    FOR_EACH (package, all) {
        RpmHeader owner = {package.name, package.version, package.architecture};
        FOR_EACH (file, package.files)
            if (streq(path_basename(file.path), name))
                VEC_PUSH(query->arena, owner.files, file);
        if (owner.files.n > 0)
            VEC_PUSH(query->arena, query->found, owner);
    }
}

/* A database that is damaged in one place may still answer a narrower search. */
static int search_excerpts(Excerpting work, RpmQuery *query) {
    RpmHeaders all = {0};
    bool has_all = read_libraries(work, &all) == 0;
    int r = 0;
    if (query->file_names.n == 0 && has_all) {
        query->found = all;
    } else if (query->file_names.n == 0) {
        work.name = "packages";
        r = read_excerpt(work, &query->found);
    }
    for (size_t i = 0; r == 0 && i < query->file_names.n; i++) {
        const char *name = query->file_names.items[i];
        work.name = arena_printf(query->arena, "packages with %s", name);
        work.query.file_names = (Strings){&name, 1, 1};
        if (has_all && strstr(name, LIBRARY_MARK))
            add_owners(all, name, query);
        else
            r = read_excerpt(work, &query->found);
    }
    return r;
}

static int search_directory(Host *host, const Node *directory, RpmQuery *query) {
    FOR_ROWS (form, forms) {
        _cleanup_(open_file_done) OpenFile packages = {0}, companion = {0};
        int r = open_in(host, directory, form->packages, &packages);
        if (r == -ENOENT || (packages.reader && packages.reader->size == 0))
            continue;
        if (!packages.reader)
            return r;
        r = open_in(host, directory, form->companion, &companion);
        if (r < 0 && r != -ENOENT && form->needs_companion)
            return r;
        if (host_is_snapshot(host))
            return search_excerpts(
                (Excerpting){host, form, host_resolve_at(host, directory, form->packages).node,
                             companion.reader ? host_resolve_at(host, directory, form->companion).node : NULL,
                             .query = {query->arena}},
                query);
        return form->search(packages.reader, companion.reader, query) ? 0
                                                                      : -(packages.reader->error ?: EBADMSG);
    }
    return -ENOENT;
}

static int search(Host *host, RpmQuery *query) {
    FOR_STRINGS (path, directories) {
        const Node *directory = host_directory(host, path);
        int r = directory ? search_directory(host, directory, query) : -ENOENT;
        if (r == -ENOENT)
            continue;
        if (r < 0) {
            query->found = (RpmHeaders){0};
            memo_of(host)->unread = (BlindSpot){
                path, arena_printf(query->arena, "%s, so which package owns a file is unknown",
                                   r == -EBADMSG
                                       ? "RPM's database is damaged, or in a form that gpulib does not read"
                                       : blind_spot_reason(query->arena, r == -ECLOSED_TO_US ? EACCES : -r))};
        }
        return r;
    }
    return -ENOENT;
}

int64_t rpm_database_modified(Host *host) {
    FOR_STRINGS (directory, directories)
        FOR_ROWS (form, forms) {
            const Node *file =
                host_resolve(host, path_join(host_arena(host), directory, form->packages)).node;
            if (file && file->size > 0)
                return file->modified;
        }
    return 0;
}

bool rpm_has_database(Host *host) {
    FOR_STRINGS (directory, directories)
        FOR_ROWS (form, forms)
            if (host_exists(host, path_join(host_arena(host), directory, form->packages)))
                return true;
    return false;
}

BlindSpot rpm_unread_database(const Host *host) {
    return memo_of(host)->unread;
}

int rpm_read_packages(Host *host, SystemPackages *ret) {
    RpmQuery query = {host_arena(host)};
    int r = search(host, &query);
    FOR_EACH (header, query.found)
        VEC_PUSH(query.arena, *ret,
                 (SystemPackage){header.name, header.version, header.architecture, .source = "",
                                 .depends = "", .provides = "", .conflicts = ""});
    return r;
}

void rpm_look_up(Host *host, Strings names) {
    Memo *memo = memo_of(host);
    RpmQuery query = {host_arena(host)};
    RpmHeaders *found = NULL;
    FOR_EACH (name, names) {
        if (string_map_get(&memo->by_file, name))
            continue;
        found = found ?: ARENA_NEW(query.arena, RpmHeaders, 0);
        VEC_PUSH(query.arena, query.file_names, arena_strdup(query.arena, name));
        string_map_put(query.arena, &memo->by_file, VEC_LAST(query.file_names), found);
    }
    if (found && !memo->unread.path && search(host, &query) == 0)
        *found = query.found;
}

RpmHeaders rpm_packages_with(Host *host, const char *name) {
    rpm_look_up(host, (Strings){&name, 1, 1});
    return *(RpmHeaders *)string_map_get(&memo_of(host)->by_file, name);
}
