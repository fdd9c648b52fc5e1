/* The tree of nodes, and the walk through it. */
#include <limits.h>

#include "base/path.h"
#include "base/times.h"
#include "host/internal.h"

enum {
    LINKS_FOLLOWED_MAX = 40, /* Linux's MAXSYMLINKS */
};

static int read_target(Tree *tree, Node *node) {
    char target[PATH_MAX];
    ssize_t length = DISK_CALL(tree, read_link, node->path, target, sizeof(target));
    /* It was a link a moment ago. */
    if (length == -EINVAL)
        return ESTALE;
    if (length <= 0)
        return length < 0 ? (int)-length : ENOENT;
    node->target = arena_strndup(tree->arena, target, (size_t)length);
    return 0;
}

static int examine(Tree *tree, Node *node) {
    struct stat status;
    Stored store = {.on_disk = node};
    bool is_public = true;
    int error = -DISK_CALL(tree, stat, tree_touch(tree, node), &status);
    if (!error)
        error = find_withheld_rights(&tree->disk, node->path, &status, &store.withheld);
    if (!error && tree->options.public_only)
        error = check_open_to_everyone(&tree->disk, node->path, status.st_mode, &is_public);
    if (!error && S_ISLNK(status.st_mode))
        error = read_target(tree, node);
    if (error)
        return error;

    if (node == tree->root && tree->options.foreign)
        tree->superuser = status.st_uid;
    store.closed = !is_public;
    node->mode = status.st_mode;
    node->uid = status.st_uid == tree->superuser ? 0 : status.st_uid;
    node->gid = status.st_gid;
    node->device = status.st_dev;
    node->special = status.st_rdev;
    node->inode = status.st_ino;
    node->size = (uint64_t)status.st_size;
    node->modified = nanoseconds_of(status.st_mtim);
    node->changed = nanoseconds_of(status.st_ctim);
    node->store = arena_copy(tree->arena, &store, sizeof(store));
    return 0;
}

int host_new(Arena *arena, const HostOptions *options, Host **ret) {
    Node *root = ARENA_NEW(arena, Node, .path = "/", .name = "");
    root->parent = root;
    Tree *tree = ARENA_NEW(arena, Tree, .arena = arena, .options = *options, .root = root);
    tree->disk = (Disk){options->disk ?: &real_disk_ops, &tree->options};
    int r = tree->disk.ops->attach(&tree->disk);
    if (r < 0)
        return r;

    Host *host = ARENA_NEW(arena, Host, .tree = tree, .options = &tree->options);
    tree->facts = DISK_CALL(tree, facts, arena);
    FOR_EACH (spot, options->blind_spots)
        VEC_PUSH(arena, tree->blind_spots, spot);
    VEC_PUSH(arena, tree->seen, root);
    host_note_error(host, MOUNT_TABLE_PATH, host_read_mounts(host));
    r = -examine(tree, root);
    if (r < 0)
        host_closep(&host);
    else
        *ret = host;
    return r;
}

static bool must_stay_out(Host *host, const Node *node) {
    Tree *tree = host->tree;
    if (!tree->options.public_only)
        return node->parent->store->withheld & X_OK;
    if (node->parent->store->closed) {
        host_refuse(host, node->parent->path);
        return true;
    }
    if (tree->options.enter_remote || !host_is_remote_mount(host, node->path))
        return false;
    host_refuse(host, node->path);
    if (!tree->avoided_mount)
        tree->avoided_mount = node->path;
    return true;
}

/* Fills the node in, or returns why not. */
static int look_at(Host *host, Node *node) {
    if (must_stay_out(host, node))
        return EACCES;
    int error = host_leads_to_server(host, node) ? host_await_server(host, node) : 0;
    return host_note_error(host, node->path, error ?: examine(host->tree, node));
}

/* The place of the name among the sorted children, whether it is there or not. */
static size_t child_position(Nodes children, const char *name) {
    size_t low = 0;
    for (size_t high = children.n; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(children.items[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The entries of a directory that a simulation has moved are still those on the disk. */
static const Node *child_of_edited(Host *host, const Node *directory, const char *name) {
    Arena *arena = host_arena(host);
    Node *node = arena_copy(arena, host_child(host, directory->store->on_disk, name), sizeof(Node));
    node->parent = directory;
    node->path = path_join(arena, directory->path, name);
    return node;
}

const Node *host_child(Host *host, const Node *directory, const char *name) {
    for (size_t i = host->edits.n; i-- > 0;) {
        const Node *edit = host->edits.items[i];
        if (streq(edit->name, name) && streq(edit->parent->path, directory->path))
            return edit;
    }

    Stored *store = directory->store;
    if (store->on_disk && store->on_disk != directory)
        return child_of_edited(host, directory, name);
    size_t position = child_position(store->children, name);
    if (position < store->children.n && streq(store->children.items[position]->name, name))
        return store->children.items[position];

    Arena *arena = host_arena(host);
    Node *node = ARENA_NEW(arena, Node, .path = path_join(arena, directory->path, name), .parent = directory);
    node->name = path_basename(node->path);
    node->error = store->on_disk ? look_at(host, node) : ENOENT;
    if (store->on_disk)
        VEC_PUSH(arena, host->tree->seen, node);
    VEC_INSERT(arena, store->children, position, node);
    return node;
}

static bool is_world_writable(const Node *node) {
    return !S_ISLNK(node->mode) && (node->mode & S_IWOTH);
}

static void weigh_trust(const Host *host, Resolution *resolution, const Node *node) {
    bool others_may_write = !S_ISLNK(node->mode) && (node->mode & (S_IWGRP | S_IWOTH));
    if (node->uid != 0 || others_may_write)
        resolution->root_only = false;

    /* In a sticky directory such as /tmp, only its owner can replace an entry. That makes a subdirectory
     * safe, but not a file: anyone can put its neighbours there. */
    bool ours = node->uid == 0 || node->uid == host->tree->options.caller;
    if (is_world_writable(node->parent) && !((node->parent->mode & S_ISVTX) && ours && S_ISDIR(node->mode)))
        resolution->exposed = true;
}

static const Node *stop(Resolution *resolution, int error, const Node *obstacle, const Node *link) {
    resolution->error = error;
    resolution->obstacle = obstacle;
    resolution->culprit = link;
    return NULL;
}

static bool skirts_remote_mount(Host *host, const Node *directory, const char *name) {
    const char *path = path_join(host_arena(host), directory->path, name);
    if (!host_is_remote_mount(host, path))
        return false;
    strings_add(host_arena(host), &host->tree->skirted_mounts, path);
    return true;
}

/* Follows `path`, which is the target of `link` if that is set. The link limit bounds the recursion. */
static const Node *walk(Host *host, Resolution *resolution, const Node *at, const char *path,
                        const Node *link, bool local_only) {
    if (path_is_absolute(path))
        at = host->tree->root;

    while (at && *path) {
        if (!S_ISDIR(at->mode))
            return stop(resolution, ENOTDIR, at, link);
        path += strspn(path, "/");
        size_t length = strcspn(path, "/");
        if (length > NAME_MAX)
            return stop(resolution, ENAMETOOLONG, at, link);
        char name[NAME_MAX + 1];
        *(char *)mempcpy(name, path, length) = '\0';
        path += length;
        if (length == 0 || streq(name, "."))
            continue;
        if (local_only && skirts_remote_mount(host, at, name))
            return stop(resolution, EREMOTE, at, link);

        const Node *next = streq(name, "..") ? at->parent : host_child(host, at, name);
        if (next->error)
            return stop(resolution, next->error, next->error == EACCES ? at : next, link);
        weigh_trust(host, resolution, next);
        if (S_ISLNK(next->mode)) {
            if (resolution->links.n == LINKS_FOLLOWED_MAX)
                return stop(resolution, ELOOP, next, link);
            VEC_PUSH(host_arena(host), resolution->links, next);
            next = walk(host, resolution, at, next->target, next, local_only);
        }
        at = next;
    }
    return at;
}

Resolution host_resolve_at(Host *host, const Node *directory, const char *path) {
    Resolution resolution = {.root_only = true};
    for (const Node *above = directory;; above = above->parent) {
        weigh_trust(host, &resolution, above);
        if (above == above->parent)
            break;
    }

    if (!*path || strlen(path) >= PATH_MAX)
        stop(&resolution, *path ? ENAMETOOLONG : ENOENT, directory, NULL);
    else
        resolution.node = walk(host, &resolution, directory, path, NULL, false);
    if (resolution.node && is_world_writable(resolution.node))
        resolution.exposed = true;
    return resolution;
}

const char *host_absolute(Host *host, const char *path) {
    if (path_is_absolute(path))
        return path;
    host_refuse(host, "the current directory");
    const char *directory = host->options->directory ?: "/";
    while (starts_with(path, "./"))
        path += 1 + strspn(path + 1, "/");
    return !*path || streq(path, ".") ? directory : path_join(host_arena(host), directory, path);
}

Resolution host_resolve(Host *host, const char *path) {
    return host_resolve_at(host, host->tree->root, host_absolute(host, path));
}

const Node *host_directory(Host *host, const char *path) {
    const Node *node = host_resolve(host, path).node;
    return node && S_ISDIR(node->mode) ? node : NULL;
}

const Node *host_entry(Host *host, const char *path) {
    const char *name = path_basename(path);
    if (!*name || streq(name, ".") || streq(name, ".."))
        return host_directory(host, path);

    const Node *directory = host_directory(host, path_dirname(host_arena(host), path));
    const Node *node = directory ? host_child(host, directory, name) : NULL;
    return node && !node->error ? node : NULL;
}

bool host_exists(Host *host, const char *path) {
    return host_resolve(host, path).node;
}

bool host_could_not_see(Host *host, const char *path) {
    Resolution way = host_resolve(host, path);
    if (!way.node)
        return error_is_unknown(way.error);
    const Stored *store = way.node->store;
    return store->read_error || error_is_unknown(store->list_error) ||
           host_has_blind_spot(host, way.node->path);
}

bool host_is_behind_remote_mount(Host *host, const char *path) {
    Resolution resolution = {0};
    walk(host, &resolution, host->tree->root, path_dirname(host_arena(host), path), NULL, true);
    return resolution.error == EREMOTE;
}

bool same_file(const Node *a, const Node *b) {
    return a && b && a->device == b->device && a->inode == b->inode;
}
