#include "host/file-tree.h"

#include <dirent.h>
#include <time.h>

#include "base/times.h"
#include "host/disk.h"

enum {
    FIRST_BUCKETS = 64,
};

struct FileTree {
    DiskOps ops; /* first, so that a disk leads back to its tree */
    Arena *arena;
    time_t made;
    FileEntry root;
    FileEntry **buckets; /* by directory and name */
    size_t n_buckets;    /* a power of two */
    size_t n_entries;
    VEC(const FileInode *) opened; /* a file's handle is its place here */
};

const FileInode plain_directory = {.mode = S_IFDIR | 0755};

static Span name_of(const FileEntry *entry) {
    return (Span){entry->name, entry->name_length};
}

/* The directory's address is random, so nobody can prepare names that share a bucket. */
static FileEntry **bucket_of(const FileTree *tree, const FileEntry *directory, Span name) {
    uint64_t digest = span_digest(name, (uintptr_t)directory);
    return &tree->buckets[(digest ^ digest >> 32) & (tree->n_buckets - 1)];
}

/* The pointer that leads to the entry, or the NULL at the end of its bucket. */
static FileEntry **slot_of(const FileTree *tree, const FileEntry *directory, Span name) {
    FileEntry **slot = bucket_of(tree, directory, name);
    while (*slot && ((*slot)->parent != directory || (*slot)->name_length != name.size ||
                     memcmp((*slot)->name, name.data, name.size) != 0))
        slot = &(*slot)->next_in_bucket;
    return slot;
}

static void put_in_bucket(FileTree *tree, FileEntry *entry) {
    FileEntry **bucket = bucket_of(tree, entry->parent, name_of(entry));
    entry->next_in_bucket = *bucket;
    *bucket = entry;
}

static void grow(FileTree *tree) {
    FileEntry **old = tree->buckets;
    size_t n_old = tree->n_buckets;
    tree->n_buckets = MAX(4 * n_old, FIRST_BUCKETS);
    tree->buckets = arena_alloc(tree->arena, tree->n_buckets, sizeof(FileEntry *));
    for (size_t i = 0; i < n_old; i++) {
        for (FileEntry *entry = old[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            put_in_bucket(tree, entry);
        }
    }
}

FileEntry *file_tree_root(FileTree *tree) {
    return &tree->root;
}

FileEntry *file_tree_child(const FileTree *tree, const FileEntry *directory, Span name) {
    return *slot_of(tree, directory, name);
}

const FileEntry *file_tree_find(const FileTree *tree, const char *path) {
    const FileEntry *entry = &tree->root;
    while (entry && *(path += strspn(path, "/"))) {
        Span name = {(const unsigned char *)path, strcspn(path, "/")};
        entry = file_tree_child(tree, entry, name);
        path += name.size;
    }
    return entry;
}

/* What was below it stays in the buckets, under a directory that nothing leads to. */
void file_tree_remove(FileTree *tree, FileEntry *entry) {
    *slot_of(tree, entry->parent, name_of(entry)) = entry->next_in_bucket;
    entry->inode = NULL;
    tree->n_entries--;
}

FileEntry *file_tree_add(FileTree *tree, FileEntry *directory, Span name, const FileInode *inode) {
    FileEntry *old = file_tree_child(tree, directory, name);
    if (old)
        file_tree_remove(tree, old);
    if (tree->n_entries++ >= tree->n_buckets)
        grow(tree);

    FileEntry *entry = ARENA_NEW(tree->arena, FileEntry, .inode = inode, .parent = directory,
                                 .next_sibling = directory->first_child, .name = name.data,
                                 .name_length = (uint16_t)name.size, .depth = directory->depth + 1);
    directory->first_child = entry;
    put_in_bucket(tree, entry);
    return entry;
}

static FileTree *tree_of(const Disk *disk) {
    return (FileTree *)disk->ops;
}

static const FileInode *inode_at(const Disk *disk, const char *path) {
    const FileEntry *entry = file_tree_find(tree_of(disk), path);
    return entry ? entry->inode : NULL;
}

static int tree_attach(Disk *disk) {
    (void)disk;
    return 0;
}

static void tree_detach(Disk *disk) {
    (void)disk;
}

static int tree_stat(Disk *disk, const char *path, struct stat *ret) {
    const FileEntry *entry = file_tree_find(tree_of(disk), path);
    if (!entry)
        return -ENOENT;
    const FileInode *inode = entry->inode;
    struct timespec modified = {inode->modified / NANOSECONDS_PER_SECOND,
                                inode->modified % NANOSECONDS_PER_SECOND};
    *ret = (struct stat){
        .st_ino = S_ISDIR(inode->mode) ? (uintptr_t)entry : (uintptr_t)inode,
        .st_mode = inode->mode,
        .st_nlink = 1,
        .st_uid = inode->uid,
        .st_gid = inode->gid,
        .st_rdev = S_ISCHR(inode->mode) || S_ISBLK(inode->mode) ? inode->special : 0,
        .st_size = (off_t)inode->size,
        .st_mtim = modified,
        /* As if the steps had been unpacked in turn. It tells whether ldconfig can have seen a library. */
        .st_ctim = {tree_of(disk)->made, entry->written_in},
    };
    return 0;
}

static ssize_t tree_read_link(Disk *disk, const char *path, char *buffer, size_t size) {
    const FileInode *inode = inode_at(disk, path);
    if (!inode || !S_ISLNK(inode->mode))
        return inode ? -EINVAL : -ENOENT;
    size = strnlen(inode->target, size);
    memcpy(buffer, inode->target, size);
    return (ssize_t)size;
}

/* Only that a file has capabilities is known, and not which. */
static ssize_t tree_read_attribute(Disk *disk, const char *path, const char *name, void *buffer,
                                   size_t size) {
    (void)buffer;
    const FileInode *inode = inode_at(disk, path);
    if (!inode)
        return -ENOENT;
    if (!inode->has_capabilities || !streq(name, "security.capability"))
        return 0;
    return size == 0 ? 1 : -ENODATA;
}

static int tree_access(Disk *disk, const char *path, int rights) {
    const FileInode *inode = inode_at(disk, path);
    if (!inode)
        return -ENOENT;
    bool can_run = S_ISDIR(inode->mode) || (inode->mode & (S_IXUSR | S_IXGRP | S_IXOTH));
    return (rights & X_OK) && !can_run ? -EACCES : 0;
}

static int tree_list(Disk *disk, const char *path, Arena *arena, size_t n_max, Entries *entries) {
    const FileEntry *directory = file_tree_find(tree_of(disk), path);
    if (!directory || !S_ISDIR(directory->inode->mode))
        return directory ? -ENOTDIR : -ENOENT;
    for (const FileEntry *at = directory->first_child; at && entries->n < n_max; at = at->next_sibling)
        if (at->inode)
            VEC_PUSH(arena, *entries,
                     (Entry){arena_strndup(arena, (const char *)at->name, at->name_length),
                             IFTODT(at->inode->mode)});
    return 0;
}

static int tree_open(Disk *disk, const Node *node, bool allow_kernel_files, DiskFile *ret) {
    (void)allow_kernel_files;
    FileTree *tree = tree_of(disk);
    const FileInode *inode = inode_at(disk, node->path);
    if (!inode || !S_ISREG(inode->mode))
        return -ESTALE;
    *ret = (DiskFile){(int)tree->opened.n, inode->size};
    VEC_PUSH(tree->arena, tree->opened, inode);
    return 0;
}

static int tree_open_kernel_path(Disk *disk, const char *path, DiskFile *ret) {
    (void)disk, (void)path, (void)ret;
    return -ENOENT;
}

static ssize_t tree_read(Disk *disk, const DiskFile *file, void *buffer, size_t size, uint64_t offset) {
    const FileInode *inode = tree_of(disk)->opened.items[file->handle];
    if (offset >= inode->size)
        return 0;
    size = MIN(size, inode->size - offset);
    if (reader_read(inode->source, inode->offset + offset, buffer, size).size == size)
        return (ssize_t)size;
    /* Without an error, the source has shrunk. That says nothing about this file. */
    return error_is_unknown(inode->source->error) ? -inode->source->error : -ESTALE;
}

static void tree_leave_file(Disk *disk, const DiskFile *file) {
    (void)disk, (void)file;
}

static int tree_test_write_lock(Disk *disk, const DiskFile *file) {
    (void)disk, (void)file;
    return 0;
}

static int tree_find_process(Disk *disk, pid_t pid) {
    (void)disk, (void)pid;
    return -ESRCH;
}

static int tree_ping_mount(Disk *disk, const char *path, int milliseconds) {
    (void)disk, (void)path, (void)milliseconds;
    return 0;
}

/* libkmod takes only a path. */
static int tree_read_module(Disk *disk, const char *path, int milliseconds, Arena *arena, ModuleInfo *ret) {
    (void)disk, (void)path, (void)milliseconds, (void)arena, (void)ret;
    return -ENOPKG;
}

static int tree_find_account(Disk *disk, AccountQuery query, const char *key, int milliseconds, Arena *arena,
                             const char **ret) {
    (void)disk, (void)query, (void)key, (void)milliseconds, (void)arena, (void)ret;
    return -ENOENT;
}

static LogCoverage tree_read_kernel_log(Disk *disk, const char *boot_id, int milliseconds,
                                        LogRecordHandler *handler, void *context) {
    (void)disk, (void)boot_id, (void)milliseconds, (void)handler, (void)context;
    return LOG_CLOSED;
}

FileTree *file_tree_new(Arena *arena) {
    FileTree *tree =
        ARENA_NEW(arena, FileTree, .arena = arena, .made = time(NULL), .root.inode = &plain_directory);
    tree->root.parent = &tree->root;
    tree->ops = (DiskOps){
        .attach = tree_attach,
        .detach = tree_detach,
        .facts = real_disk_ops.facts,
        .stat = tree_stat,
        .read_link = tree_read_link,
        .read_attribute = tree_read_attribute,
        .access = tree_access,
        .list = tree_list,
        .open = tree_open,
        .open_kernel_path = tree_open_kernel_path,
        .read = tree_read,
        .stop_read_ahead = tree_leave_file,
        .test_write_lock = tree_test_write_lock,
        .close = tree_leave_file,
        .find_process = tree_find_process,
        .ping_mount = tree_ping_mount,
        .read_module = tree_read_module,
        .find_account = tree_find_account,
        .read_kernel_log = tree_read_kernel_log,
    };
    grow(tree);
    return tree;
}

const DiskOps *file_tree_disk(const FileTree *tree) {
    return &tree->ops;
}
