/* Opening and reading files without side effects. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "host/internal.h"

enum {
    TEXT_BYTES_MAX = 1 << 20,
    KERNEL_TEXT_BYTES_MAX = 16 << 20, /* a container host's mount table runs to megabytes */
    READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
};

static bool is_still(int fd, const Node *node) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == node->inode &&
           status.st_dev == node->device;
}

/* Going through the descriptor leaves no moment in which a device could take the file's place. */
static int reopen_for_reading(Disk *disk, const Node *node, int path_fd) {
    char magic_link[sizeof("/proc/self/fd/2147483647")];
    snprintf(magic_link, sizeof(magic_link), "/proc/self/fd/%d", path_fd);
    int fd = open(magic_link, READ_FLAGS);
    if (fd >= 0 || errno != ENOENT)
        return fd >= 0 ? fd : -errno;

    _cleanup_close_ int without_proc = openat(disk->root_fd, disk_touch(disk, node), READ_FLAGS | O_NOFOLLOW);
    if (without_proc < 0)
        return -errno;
    return is_still(without_proc, node) ? take_fd(&without_proc) : -ESTALE;
}

static int open_regular(Host *host, const Node *node, bool allow_kernel_files, OpenFile *ret) {
    const Node *stored = node->store->on_disk;
    if (!S_ISREG(node->mode) || !stored)
        return -ENXIO;
    if (node->store->closed) {
        host_refuse(host, node->path);
        return -EACCES;
    }

    if (node->store->withheld & R_OK)
        return -EACCES;

    Disk *disk = host->disk;
    node->store->opened = true;
    _cleanup_close_ int path_fd =
        openat(disk->root_fd, disk_touch(disk, stored), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statfs mount;
    if (path_fd < 0 || fstatfs(path_fd, &mount) < 0)
        return errno == ENOENT ? -ESTALE : -errno;
    bool from_kernel = mount.f_type == PROC_SUPER_MAGIC || mount.f_type == SYSFS_MAGIC ||
                       mount.f_type == DEBUGFS_MAGIC || mount.f_type == TRACEFS_MAGIC;
    if (from_kernel && !allow_kernel_files)
        return -ENXIO;
    if (!is_still(path_fd, stored))
        return -ESTALE;

    int fd = reopen_for_reading(disk, stored, path_fd);
    if (fd < 0)
        return -error_for_identity(disk, -fd);
    *ret = (OpenFile){.fd = fd, .noexec = (mount.f_flags & ST_NOEXEC) && !disk->options.dormant};
    return 0;
}

int host_open(Host *host, const Node *node, OpenFile *ret) {
    return open_regular(host, node, false, ret);
}

/* The size is only a first guess: kernel files report none, and any file may grow. */
static int read_to_end(Arena *arena, int fd, size_t expected, size_t size_max, Span *ret) {
    size_t capacity = expected > 0 ? expected + 1 : 4096;
    unsigned char *data = arena_alloc(arena, capacity + 1, 1);
    size_t size = 0;

    for (ssize_t got; (got = read(fd, data + size, capacity - size)) != 0;) {
        if (got < 0)
            return -errno;
        size += (size_t)got;
        if (size > size_max)
            return -EFBIG;
        if (size == capacity) {
            capacity *= 2;
            data = memcpy(arena_alloc(arena, capacity + 1, 1), data, size);
        }
    }
    *ret = (Span){data, size};
    return 0;
}

static int read_whole(Host *host, Arena *arena, const char *path, size_t size_max, bool allow_kernel_files,
                      Span *ret) {
    Resolution resolution = host_resolve(host, path);
    if (!resolution.node)
        return -resolution.error;
    const Node *node = resolution.node;
    if (MAX(node->size, node->store->bytes_read.size) > size_max)
        return -EFBIG;
    Stored *store = node->store;
    if (store->content.data || store->bytes_read.data) {
        *ret = store->content.data ? store->content : store->bytes_read;
        return 0;
    }

    OpenFile file = {.fd = -1};
    int r = open_regular(host, node, allow_kernel_files, &file);
    _cleanup_close_ int fd = file.fd;
    if (r == 0)
        r = read_to_end(arena, fd, node->size, size_max, ret);
    if (r == 0 && arena == host_arena(host) && !allow_kernel_files)
        store->bytes_read = *ret;
    return r;
}

int host_read_into(Host *host, Arena *arena, const char *path, size_t size_max, Span *ret) {
    return read_whole(host, arena, path, size_max, false, ret);
}

int host_read(Host *host, const char *path, size_t size_max, Span *ret) {
    return host_read_into(host, host_arena(host), path, size_max, ret);
}

const char *host_read_text(Host *host, const char *path) {
    Span content = {0};
    return host_read(host, path, TEXT_BYTES_MAX, &content) < 0 ? NULL : (const char *)content.data;
}

int host_read_kernel_file(Host *host, const char *path, Span *ret) {
    return host->disk->options.dormant
               ? -ENOENT
               : read_whole(host, host_arena(host), path, KERNEL_TEXT_BYTES_MAX, true, ret);
}

const char *host_read_kernel_constant(Host *host, const char *path) {
    Span content = {0};
    return host_read_kernel_file(host, path, &content) < 0 ? NULL : (const char *)content.data;
}

const char *host_read_kernel_text(Host *host, const char *path) {
    const Node *node = host_resolve(host, path).node;
    if (node && !node->store->kernel_text)
        node->store->kernel_text = host_read_kernel_constant(host, path);
    return node ? node->store->kernel_text : NULL;
}

const char *host_read_tail(Host *host, const char *path, size_t size) {
    const Node *node = host_resolve(host, path).node;
    OpenFile file = {.fd = -1};
    if (!node || host_open(host, node, &file) < 0)
        return NULL;

    _cleanup_close_ int fd = file.fd;
    size = MIN(size, node->size);
    char *text = arena_alloc(host_arena(host), size + 1, 1);
    if (pread(fd, text, size, (off_t)(node->size - size)) < 0)
        return NULL;
    return size < node->size ? strchrnul(text, '\n') : text;
}

int host_device_access(Host *host, const Node *node) {
    if (node->store->closed)
        host_refuse(host, node->path);
    if (host->disk->options.public_only)
        return 0;
    if (host->disk->options.identity)
        return node->store->withheld & (R_OK | W_OK) ? EACCES : 0;
    return faccessat(host->disk->root_fd, disk_touch(host->disk, node), R_OK | W_OK, 0) < 0 ? errno : 0;
}

bool host_may_execute(Host *host, const Node *node) {
    const Node *stored = node->store->on_disk;
    if (stored != node)
        return node->mode & (node->uid == host->disk->options.caller ? S_IXUSR : S_IXOTH);
    if (host->disk->options.identity)
        return !(node->store->withheld & X_OK);
    if (host->disk->options.dormant)
        return node->mode & (S_IXUSR | S_IXGRP | S_IXOTH);
    return faccessat(host->disk->root_fd, disk_touch(host->disk, node), X_OK, AT_EACCESS) == 0;
}

bool host_has_capabilities(Host *host, const Node *node) {
    const Node *stored = node->store->on_disk;
    return stored && lgetxattr(disk_outer_path(host->disk, stored), "security.capability", NULL, 0) > 0;
}
