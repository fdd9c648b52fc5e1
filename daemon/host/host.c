/* The tree of nodes, and the walk through it. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <time.h>

#include "base/path.h"
#include "base/times.h"
#include "host/internal.h"
#include "host/what-if.h"

enum {
    LINKS_FOLLOWED_MAX = 40, /* Linux's MAXSYMLINKS */
};

const char *disk_touch(Disk *disk, const Node *node) {
    if (disk->options.progress)
        atomic_store(disk->options.progress, node->path);
    /* A container runs on our kernel, and may have neither of these mounted. */
    if (disk->options.foreign && !disk->options.dormant &&
        (path_below(node->path, "/proc") || path_below(node->path, "/sys")))
        return node->path;
    return node->path[1] ? node->path + 1 : ".";
}

const char *disk_outer_path(Disk *disk, const Node *node) {
    const char *path = disk_touch(disk, node);
    return path_is_absolute(path) ? path : path_join(disk->arena, disk->options.root, path);
}

static int read_target(Disk *disk, Node *node) {
    char target[PATH_MAX];
    ssize_t length = readlinkat(disk->root_fd, disk_touch(disk, node), target, sizeof(target));
    if (length <= 0)
        return length < 0 ? errno : ENOENT;
    node->target = arena_strndup(disk->arena, target, (size_t)length);
    return 0;
}

static int examine(Disk *disk, Node *node) {
    struct stat status;
    if (fstatat(disk->root_fd, disk_touch(disk, node), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return error_for_identity(disk, errno);
    if (node == disk->root && disk->options.foreign)
        disk->superuser = status.st_uid;
    int error = S_ISLNK(status.st_mode) ? read_target(disk, node) : 0;
    if (error)
        return error;

    node->mode = status.st_mode;
    node->uid = status.st_uid == disk->superuser ? 0 : status.st_uid;
    node->gid = status.st_gid;
    node->device = status.st_dev;
    node->special = status.st_rdev;
    node->inode = status.st_ino;
    node->size = (uint64_t)status.st_size;
    node->modified = nanoseconds_of(status.st_mtim);
    node->changed = nanoseconds_of(status.st_ctim);
    node->store =
        ARENA_NEW(disk->arena, Stored, .on_disk = node, .withheld = rights_withheld(disk, node, &status));
    node->store->closed =
        disk->options.public_only && !is_open_to_everyone(disk_outer_path(disk, node), node->mode);
    return 0;
}

int host_new(Arena *arena, const HostOptions *options, Host **ret) {
    _cleanup_close_ int root_fd = open(options->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root_fd < 0)
        return -errno;

    Node *root = ARENA_NEW(arena, Node, .path = "/", .name = "");
    root->parent = root;
    Disk *disk =
        ARENA_NEW(arena, Disk, .arena = arena, .options = *options, .root_fd = root_fd, .root = root);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    disk->began = nanoseconds_of(now);
    VEC_PUSH(arena, disk->seen, root);
    int error = examine(disk, root);
    if (error)
        return -error;

    take_fd(&root_fd);
    *ret = ARENA_NEW(arena, Host, .disk = disk, .options = &disk->options);
    return 0;
}

void host_closep(Host **host) {
    if (*host)
        close(take_fd(&(*host)->disk->root_fd));
}

Host *host_in_directory(const Host *host, const char *directory) {
    HostOptions *options = arena_copy(host_arena(host), host->options, sizeof(HostOptions));
    options->directory = directory;
    Host *moved = what_if_new(host);
    moved->options = options;
    return moved;
}

Host *host_with_time_limit(const Host *host, int64_t milliseconds) {
    HostOptions *options = arena_copy(host_arena(host), host->options, sizeof(HostOptions));
    options->deadline = MIN(options->deadline ?: INT64_MAX, milliseconds_monotonic() + milliseconds);
    Host *limited = what_if_new(host);
    limited->options = options;
    return limited;
}

Arena *host_arena(const Host *host) {
    return host->disk->arena;
}

const HostOptions *host_options(const Host *host) {
    return host->options;
}

bool host_is_out_of_time(const Host *host) {
    return host->options->deadline && milliseconds_monotonic() >= host->options->deadline;
}

const char *host_subject(const Host *host) {
    const Identity *identity = host->disk->options.identity;
    return identity ? arena_printf(host_arena(host), "User %u", identity->user) : "You";
}

void host_refuse(Host *host, const char *what) {
    if (host->disk->options.public_only && !host->disk->refusal)
        host->disk->refusal = what;
}

const char *host_refusal(const Host *host) {
    return host->disk->refusal;
}

const char *host_avoided_mount(const Host *host) {
    return host->disk->avoided_mount;
}

static bool must_stay_out(Host *host, const Node *node) {
    Disk *disk = host->disk;
    if (!disk->options.public_only)
        return node->parent->store->withheld & X_OK;
    if (node->parent->store->closed) {
        host_refuse(host, node->parent->path);
        return true;
    }
    if (disk->options.enter_remote || !host_is_remote_mount(host, node->path))
        return false;
    host_refuse(host, node->path);
    if (!disk->avoided_mount)
        disk->avoided_mount = node->path;
    return true;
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
    if (!store->on_disk)
        node->error = ENOENT;
    else
        node->error = must_stay_out(host, node) ? EACCES : examine(host->disk, node);
    if (store->on_disk)
        VEC_PUSH(arena, host->disk->seen, node);
    /* Reading the mount table may have added to the children meanwhile. */
    position = child_position(store->children, name);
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
    bool ours = node->uid == 0 || node->uid == host->disk->options.caller;
    if (is_world_writable(node->parent) && !((node->parent->mode & S_ISVTX) && ours && S_ISDIR(node->mode)))
        resolution->exposed = true;
}

static const Node *stop(Resolution *resolution, int error, const Node *obstacle, const Node *link) {
    resolution->error = error;
    resolution->obstacle = obstacle;
    resolution->culprit = link;
    return NULL;
}

/* Follows `path`, which is the target of `link` if that is set. The link limit bounds the recursion. */
static const Node *walk(Host *host, Resolution *resolution, const Node *at, const char *path,
                        const Node *link) {
    if (path_is_absolute(path))
        at = host->disk->root;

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

        const Node *next = streq(name, "..") ? at->parent : host_child(host, at, name);
        if (next->error)
            return stop(resolution, next->error, next->error == EACCES ? at : next, link);
        weigh_trust(host, resolution, next);
        if (S_ISLNK(next->mode)) {
            if (resolution->links.n == LINKS_FOLLOWED_MAX)
                return stop(resolution, ELOOP, next, link);
            VEC_PUSH(host_arena(host), resolution->links, next);
            next = walk(host, resolution, at, next->target, next);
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
        resolution.node = walk(host, &resolution, directory, path, NULL);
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
    return host_resolve_at(host, host->disk->root, host_absolute(host, path));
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

bool same_file(const Node *a, const Node *b) {
    return a && b && a->device == b->device && a->inode == b->inode;
}

void **node_memo(const Node *node) {
    return &node->store->memo;
}

void *host_memo(const Host *host, const void *key, size_t size) {
    Disk *disk = host->disk;
    FOR_EACH (memo, disk->memos)
        if (memo.key == key)
            return memo.value;
    VEC_PUSH(disk->arena, disk->memos, (Memo){key, arena_alloc(disk->arena, 1, size)});
    return VEC_LAST(disk->memos).value;
}
