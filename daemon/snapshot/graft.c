#include "snapshot/graft.h"

#include <dirent.h>

#include "base/path.h"
#include "base/string-set.h"

/* Two machines use the same numbers, by which same_file() goes. No kernel's device has this bit. */
#define LOCAL_DEVICE ((dev_t)1 << 63)

typedef enum Extent {
    EXTENT_WAY, /* a directory above what was added */
    EXTENT_ENTRY,
    EXTENT_TREE,
} Extent;

typedef struct Place {
    const char *path;
    Extent extent;
    bool is_claimed;
    Strings children;
    /* The snapshot's directory of this path, which may be a link there. Without one, why not. */
    const char *there;
    int error;
} Place;

typedef struct Doubt {
    const char *directory;
    bool is_taken_for_absent;
} Doubt;

typedef struct Opened {
    bool is_local;
    DiskFile file;
} Opened;

struct Graft {
    DiskOps ops; /* first, so that a Disk leads here */
    Arena *arena;
    Host *there;
    GraftWatcher *watcher;
    void *data;
    StringMap places;
    VEC(Doubt) doubts;
    Strings guesses;
    VEC(Opened) opened; /* by a DiskFile's handle */
};

static Place *way_at(Graft *graft, const char *path);

static Place *place_at(Graft *graft, const char *path) {
    Place *place = string_map_get(&graft->places, path);
    if (place)
        return place;
    place = ARENA_NEW(graft->arena, Place, arena_strdup(graft->arena, path));
    string_map_put(graft->arena, &graft->places, place->path, place);
    Place *parent = path[1] ? way_at(graft, path_dirname(graft->arena, path)) : NULL;
    if (parent)
        VEC_PUSH(graft->arena, parent->children, path_basename(place->path));
    return place;
}

static Place *way_at(Graft *graft, const char *path) {
    Place *place = place_at(graft, path);
    if (!place->there && !place->error) {
        Resolution way = host_resolve(graft->there, place->path);
        place->there = way.node && S_ISDIR(way.node->mode) ? way.node->path : NULL;
        place->error = place->there ? 0 : error_is_unknown(way.error) ? way.error : ENOENT;
    }
    return place;
}

void graft_add_entry(Graft *graft, const char *path) {
    Place *place = place_at(graft, path);
    place->extent = MAX(place->extent, EXTENT_ENTRY);
}

void graft_add_tree(Graft *graft, const char *path) {
    place_at(graft, path)->extent = EXTENT_TREE;
}

void graft_claim_directory(Graft *graft, const char *path) {
    way_at(graft, path)->is_claimed = true;
}

void graft_doubt(Graft *graft, const char *directory, bool take_for_absent) {
    VEC_PUSH(graft->arena, graft->doubts, (Doubt){directory, take_for_absent});
}

Strings graft_guesses(const Graft *graft) {
    return graft->guesses;
}

/* The nearest at or above the path, or a tree above that. */
static const Place *governing(const Graft *graft, const char *path) {
    _cleanup_(arena_done) Arena scratch = {0};
    const Place *nearest = NULL;
    for (const char *above = path;; above = path_dirname(&scratch, above)) {
        const Place *place = string_map_get(&graft->places, above);
        if (place && place->extent == EXTENT_TREE)
            return place;
        nearest = nearest ?: place;
        if (!path_is_absolute(above) || !above[1])
            return nearest;
    }
}

static bool is_local(const Place *place, const char *path) {
    return place &&
           (place->extent == EXTENT_TREE || (place->extent == EXTENT_ENTRY && streq(place->path, path)));
}

bool graft_holds(const Graft *graft, const char *path) {
    return is_local(governing(graft, path), path);
}

static Graft *graft_of(const Disk *disk) {
    return (Graft *)disk->ops;
}

static Disk snapshots_disk(const Disk *disk) {
    return (Disk){host_options(graft_of(disk)->there)->disk, disk->options, disk->handle};
}

/* Who answers for a path, and under which name. */
typedef struct Route {
    Disk disk;
    const char *path;
    const Place *place;
    bool is_local;
    int error; /* negative, if nobody does */
} Route;

static Route route_to(const Disk *disk, const char *path) {
    Graft *graft = graft_of(disk);
    const Place *place = governing(graft, path);
    if (place && (is_local(place, path) || (!place->there && streq(place->path, path))))
        return (Route){own_disk(), path, place, true};
    Route route = {snapshots_disk(disk), path, place};
    if (place && !place->there) {
        route.error = -(place->error ?: ENOENT);
    } else if (place && !streq(place->there, place->path)) {
        const char *below = path_below(path, place->path);
        route.path = *below ? path_join(graft->arena, place->there, below) : place->there;
    }
    return route;
}

#define ASK(route, operation, ...) ((route).error ?: (route).disk.ops->operation(&(route).disk, __VA_ARGS__))

static bool is_listed_there(const Disk *disk, const char *directory) {
    _cleanup_(arena_done) Arena scratch = {0};
    Route route = route_to(disk, directory);
    return !route.is_local && ASK(route, list, route.path, &scratch, 1, &(Entries){0}) == 0;
}

static bool is_taken_for_absent(const Disk *disk, const Place *place, const char *path) {
    Graft *graft = graft_of(disk);
    const char *directory = path_dirname(graft->arena, path);
    if (is_listed_there(disk, directory))
        return false;
    FOR_EACH (doubt, graft->doubts) {
        if (!path_below(doubt.directory, path) && !path_below(path, doubt.directory))
            continue;
        if (doubt.is_taken_for_absent)
            strings_add(graft->arena, &graft->guesses, doubt.directory);
        return doubt.is_taken_for_absent;
    }
    return place && place->is_claimed && streq(place->path, directory);
}

/* A copy belongs to whoever made it. */
static int graft_stat(Disk *disk, const char *path, struct stat *ret) {
    Route route = route_to(disk, path);
    int r = ASK(route, stat, route.path, ret);
    if (r == -ENOT_RECORDED && is_taken_for_absent(disk, route.place, path))
        return -ENOENT;
    if (r < 0 || !route.is_local)
        return r;
    const Identity *user = &host_facts(graft_of(disk)->there)->self;
    ret->st_dev ^= LOCAL_DEVICE;
    if (ret->st_uid == getuid()) {
        ret->st_uid = user->user;
        ret->st_gid = user->groups.items[0];
    }
    return 0;
}

static Route route_for_reading(const Disk *disk, const char *path) {
    Graft *graft = graft_of(disk);
    Route route = route_to(disk, path);
    if (route.is_local)
        graft->watcher(graft->data, path);
    return route;
}

static ssize_t graft_read_link(Disk *disk, const char *path, char *buffer, size_t size) {
    Route route = route_for_reading(disk, path);
    return ASK(route, read_link, route.path, buffer, size);
}

/* A copy has no capabilities and no access list. */
static ssize_t graft_read_attribute(Disk *disk, const char *path, const char *name, void *buffer,
                                    size_t size) {
    Route route = route_to(disk, path);
    return route.is_local ? 0 : ASK(route, read_attribute, route.path, name, buffer, size);
}

/* The options of the mount that it lies on here do not count. */
static int graft_access(Disk *disk, const char *path, int rights) {
    Route route = route_to(disk, path);
    if (!route.is_local)
        return ASK(route, access, route.path, rights);
    struct stat status = {0};
    int r = ASK(route, stat, path, &status);
    return r ?: ((unsigned)rights << 6 & ~status.st_mode) != 0 ? -EACCES : 0;
}

static void add_local_children(Disk *disk, const Place *way, Arena *arena, Entries *entries) {
    StringSet names = {0};
    Entries merged = {0};
    FOR_EACH (name, way->children) {
        struct stat status = {0};
        string_set_add(arena, &names, name);
        if (graft_stat(disk, path_join(arena, way->path, name), &status) == 0)
            VEC_PUSH(arena, merged, (Entry){name, (unsigned char)IFTODT(status.st_mode)});
    }
    FOR_EACH (entry, *entries)
        if (string_set_add(arena, &names, entry.name))
            VEC_PUSH(arena, merged, entry);
    *entries = merged;
}

static int graft_list(Disk *disk, const char *path, Arena *arena, size_t n_max, Entries *entries) {
    Route route = route_to(disk, path);
    const Place *way = route.place;
    if (!way || way->extent == EXTENT_TREE || !streq(way->path, path))
        return ASK(route, list, route.path, arena, n_max, entries);

    int r = way->there ? ASK(route, list, route.path, arena, n_max, entries) : -way->error;
    if (r < 0 && r != -ENOENT && !way->is_claimed)
        return r;
    add_local_children(disk, way, arena, entries);
    return 0;
}

static int finish_open(const Disk *disk, int r, Opened opened, DiskFile *ret) {
    Graft *graft = graft_of(disk);
    if (r < 0)
        return r;
    *ret = (DiskFile){(int)graft->opened.n, opened.file.size, opened.file.noexec && !opened.is_local};
    VEC_PUSH(graft->arena, graft->opened, opened);
    return 0;
}

static int graft_open(Disk *disk, const Node *node, bool allow_kernel_files, DiskFile *ret) {
    Route route = route_for_reading(disk, node->path);
    Node same = *node;
    same.path = route.path;
    same.device ^= route.is_local ? LOCAL_DEVICE : 0;
    Opened opened = {route.is_local};
    int r = ASK(route, open, &same, allow_kernel_files && !route.is_local, &opened.file);
    return finish_open(disk, r, opened, ret);
}

#define ASK_SNAPSHOT(disk, operation, ...)                                                                   \
    snapshots_disk(disk).ops->operation((Disk[]){snapshots_disk(disk)}, __VA_ARGS__)

static int graft_open_kernel_path(Disk *disk, const char *path, DiskFile *ret) {
    Opened opened = {0};
    int r = ASK_SNAPSHOT(disk, open_kernel_path, path, &opened.file);
    return finish_open(disk, r, opened, ret);
}

typedef struct Source {
    Disk disk;
    DiskFile file;
} Source;

static Source source_of(const Disk *disk, const DiskFile *file) {
    Opened opened = graft_of(disk)->opened.items[file->handle];
    return (Source){opened.is_local ? own_disk() : snapshots_disk(disk), opened.file};
}

static ssize_t graft_read(Disk *disk, const DiskFile *file, void *buffer, size_t size, uint64_t offset) {
    Source source = source_of(disk, file);
    return source.disk.ops->read(&source.disk, &source.file, buffer, size, offset);
}

static int graft_read_whole(Disk *disk, const DiskFile *file, Arena *arena, size_t size_max, Span *ret) {
    Source source = source_of(disk, file);
    return disk_read_whole(&source.disk, &source.file, arena, size_max, ret);
}

static int graft_excerpt(Disk *disk, const DiskFile *file, const Excerpt *excerpt, Arena *arena, Span *ret) {
    Source source = source_of(disk, file);
    return disk_make_excerpt(&source.disk, &source.file, excerpt, arena, ret);
}

static void graft_stop_read_ahead(Disk *disk, const DiskFile *file) {
    Source source = source_of(disk, file);
    source.disk.ops->stop_read_ahead(&source.disk, &source.file);
}

static int graft_test_write_lock(Disk *disk, const DiskFile *file) {
    Source source = source_of(disk, file);
    return source.disk.ops->test_write_lock(&source.disk, &source.file);
}

static void graft_close(Disk *disk, const DiskFile *file) {
    Source source = source_of(disk, file);
    source.disk.ops->close(&source.disk, &source.file);
}

static int graft_attach(Disk *disk) {
    Disk there = snapshots_disk(disk);
    return there.ops->attach(&there);
}

static void graft_detach(Disk *disk) {
    Disk there = snapshots_disk(disk);
    there.ops->detach(&there);
}

static HostFacts graft_facts(Disk *disk, Arena *arena) {
    return ASK_SNAPSHOT(disk, facts, arena);
}

static int graft_find_process(Disk *disk, pid_t pid) {
    return ASK_SNAPSHOT(disk, find_process, pid);
}

static int graft_ping_mount(Disk *disk, const char *path, int milliseconds) {
    return ASK_SNAPSHOT(disk, ping_mount, path, milliseconds);
}

static int graft_read_module(Disk *disk, const char *path, int milliseconds, Arena *arena, ModuleInfo *ret) {
    return ASK_SNAPSHOT(disk, read_module, path, milliseconds, arena, ret);
}

static int graft_find_account(Disk *disk, AccountQuery query, const char *key, int milliseconds, Arena *arena,
                              const char **ret) {
    return ASK_SNAPSHOT(disk, find_account, query, key, milliseconds, arena, ret);
}

static LogCoverage graft_read_kernel_log(Disk *disk, const char *boot_id, int milliseconds,
                                         LogRecordHandler *handler, void *context) {
    return ASK_SNAPSHOT(disk, read_kernel_log, boot_id, milliseconds, handler, context);
}

Graft *graft_new(Host *there, GraftWatcher *watcher, void *data) {
    static const DiskOps ops = {
        .attach = graft_attach,
        .detach = graft_detach,
        .facts = graft_facts,
        .stat = graft_stat,
        .read_link = graft_read_link,
        .read_attribute = graft_read_attribute,
        .access = graft_access,
        .list = graft_list,
        .open = graft_open,
        .open_kernel_path = graft_open_kernel_path,
        .read = graft_read,
        .read_whole = graft_read_whole,
        .excerpt = graft_excerpt,
        .stop_read_ahead = graft_stop_read_ahead,
        .test_write_lock = graft_test_write_lock,
        .close = graft_close,
        .find_process = graft_find_process,
        .ping_mount = graft_ping_mount,
        .read_module = graft_read_module,
        .find_account = graft_find_account,
        .read_kernel_log = graft_read_kernel_log,
    };
    return ARENA_NEW(host_arena(there), Graft, ops, host_arena(there), there, watcher, data);
}

const DiskOps *graft_disk(const Graft *graft) {
    return &graft->ops;
}
