#include "host/footprint.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/path.h"
#include "host/internal.h"

/* Time stamps advance with the timer tick, and on some file systems with the second. */
#define FINE_STAMP_MARGIN INT64_C(20000000)
#define COARSE_STAMP_MARGIN INT64_C(2000000000)
#define UNTRUSTED_STAMP INT64_MIN

typedef struct Mark {
    const char *path;
    const struct Mark *parent;
    int error;
    mode_t mode;
    uid_t uid;
    gid_t gid;
    dev_t device;
    ino_t inode;
    uint64_t size;
    int64_t changed;
    uint64_t digest; /* of a listing or a text from the kernel */
    bool closed;
    bool listed;
    bool opened;
    bool from_kernel;
    bool has_digest;
    bool same_entries; /* during a check: this directory has gained and lost none */
} Mark;

struct Footprint {
    size_t bytes;
    uint64_t mounts_generation;
    uint64_t mounts_digest;
    size_t n;
    Mark marks[]; /* sorted by path, so a directory comes before its entries; the paths follow them */
};

static int mark_compare(const void *a, const void *b) {
    return strcmp(((const Mark *)a)->path, ((const Mark *)b)->path);
}

static const Mark *find_mark(const Footprint *footprint, const char *path) {
    return bsearch(&(Mark){.path = path}, footprint->marks, footprint->n, sizeof(Mark), mark_compare);
}

static uint64_t digest_of_mounts(const Footprint *footprint, Mounts mounts) {
    uint64_t digest = 0;
    FOR_EACH (mount, mounts) {
        if (find_mark(footprint, mount.point)) {
            digest = span_digest(span_of_text(mount.point), digest + 2 * mount.id + mount.noexec);
            digest = span_digest(span_of_text(mount.type), digest + mount.nosuid);
        }
    }
    return digest;
}

static int64_t trusted_stamp(const Disk *disk, const Node *node) {
    int64_t margin = node->changed % 1000000000 == 0 ? COARSE_STAMP_MARGIN : FINE_STAMP_MARGIN;
    return node->changed > disk->began - margin && node->changed < disk->began + 60 * COARSE_STAMP_MARGIN
               ? UNTRUSTED_STAMP
               : node->changed;
}

static Mark mark_of(const Disk *disk, const Node *node) {
    Mark mark = {.error = node->error,
                 .from_kernel = path_below(node->path, "/proc") || path_below(node->path, "/sys")};
    if (node->error)
        return mark;

    const Stored *store = node->store;
    mark.mode = node->mode;
    mark.uid = node->uid;
    mark.gid = node->gid;
    mark.device = node->device;
    mark.inode = node->inode;
    mark.size = node->size;
    mark.changed = trusted_stamp(disk, node);
    mark.closed = store->closed;
    mark.listed = store->listed;
    mark.opened = store->opened;
    mark.has_digest = store->kernel_text || (mark.from_kernel && store->listed);
    if (store->kernel_text)
        mark.digest = span_digest(span_of_text(store->kernel_text), 0);
    FOR_EACH (entry, store->entries)
        mark.digest += mark.has_digest ? span_digest(span_of_text(entry.name), 0) : 0;
    return mark;
}

Footprint *footprint_take(const Host *host) {
    const Disk *disk = host->disk;
    size_t bytes = sizeof(Footprint) + disk->seen.n * sizeof(Mark);
    FOR_EACH (node, disk->seen)
        bytes += strlen(node->path) + 1;

    Footprint *footprint = xcalloc(1, bytes);
    footprint->bytes = bytes;
    char *paths = (char *)(footprint->marks + disk->seen.n);
    FOR_EACH (node, disk->seen) {
        Mark *mark = &footprint->marks[footprint->n++];
        *mark = mark_of(disk, node);
        mark->path = paths;
        paths = stpcpy(paths, node->path) + 1;
    }
    qsort(footprint->marks, footprint->n, sizeof(Mark), mark_compare);

    for (size_t i = 1; i < footprint->n; i++)
        footprint->marks[i].parent =
            find_mark(footprint, path_dirname(disk->arena, footprint->marks[i].path));
    footprint->mounts_generation = disk->options.mounts->generation;
    footprint->mounts_digest = digest_of_mounts(footprint, disk->options.mounts->mounts);
    return footprint;
}

void footprint_free(Footprint *footprint) {
    free(footprint);
}

size_t footprint_bytes(const Footprint *footprint) {
    return footprint->bytes;
}

static uint64_t digest_of_listing(const char *path) {
    uint64_t digest = 0;
    DIR *stream = opendir(path);
    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            digest += span_digest(span_of_text(entry->d_name), 0);
    if (stream)
        closedir(stream);
    return digest;
}

/* A text that does not fit never matches, and is then simply read again the long way. */
static uint64_t digest_of_text(const char *path) {
    char text[4096] = "";
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && read(fd, text, sizeof(text) - 1) >= 0 ? span_digest(span_of_text(text), 0) : 0;
}

static bool is_same_entry(const Mark *mark, const struct stat *status) {
    return status->st_mode == mark->mode && status->st_uid == mark->uid && status->st_gid == mark->gid &&
           status->st_dev == mark->device && status->st_ino == mark->inode;
}

static bool mark_holds(Mark *mark) {
    /* We never looked at the first kind, and a directory's own time stamp vouches for the second. */
    if (mark->error == EACCES || (mark->error == ENOENT && mark->parent && mark->parent->same_entries))
        return true;

    struct stat status;
    if (lstat(mark->path, &status) < 0)
        return errno == mark->error;
    if (!is_same_entry(mark, &status))
        return false;
    if (mark->has_digest)
        return mark->digest ==
               (S_ISDIR(mark->mode) ? digest_of_listing(mark->path) : digest_of_text(mark->path));

    bool same_stamp = nanoseconds_of(status.st_ctim) == mark->changed;
    mark->same_entries = same_stamp && !mark->from_kernel;
    /* Inode numbers are reused, so a link is the same only if its stamp is. */
    if (mark->listed || mark->opened || S_ISLNK(mark->mode) || S_ISREG(mark->mode))
        return same_stamp && (uint64_t)status.st_size == mark->size;
    return same_stamp || is_open_to_everyone(mark->path, mark->mode) != mark->closed;
}

bool footprint_mounts_hold(Footprint *footprint, const MountTable *mounts) {
    if (footprint->mounts_generation != mounts->generation &&
        digest_of_mounts(footprint, mounts->mounts) != footprint->mounts_digest)
        return false;
    footprint->mounts_generation = mounts->generation;
    return true;
}

bool footprint_holds(Footprint *footprint, const MountTable *mounts) {
    if (!footprint_mounts_hold(footprint, mounts))
        return false;
    for (size_t i = 0; i < footprint->n; i++)
        if (!mark_holds(&footprint->marks[i]))
            return false;
    return true;
}

bool footprint_has_entry(const Footprint *footprint, const char *path) {
    return find_mark(footprint, path);
}

bool footprint_has_listing(const Footprint *footprint, const char *directory) {
    const Mark *mark = find_mark(footprint, directory);
    return mark && mark->listed;
}

Strings footprint_directories(Arena *arena, const Footprint *footprint) {
    Strings directories = {0};
    for (size_t i = 0; i < footprint->n; i++) {
        const Mark *mark = &footprint->marks[i];
        /* The kernel's own trees send no events, and /dev sends one for every write to a terminal. */
        if (S_ISDIR(mark->mode) && !mark->closed && !mark->from_kernel && !path_below(mark->path, "/dev"))
            VEC_PUSH(arena, directories, mark->path);
    }
    return directories;
}
