#include "image/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/path.h"

static bool open_in(Spill *spill, const char *directory) {
    struct statfs mount;
    struct rlimit limit;
    if (!directory || !path_is_absolute(directory) || statfs(directory, &mount) < 0 ||
        getrlimit(RLIMIT_FSIZE, &limit) < 0)
        return false;
    /* These are memory too. */
    if (mount.f_type == TMPFS_MAGIC || mount.f_type == (typeof(mount.f_type))RAMFS_MAGIC)
        return false;

    /* NFS has no O_TMPFILE. */
    _cleanup_(arena_done) Arena scratch = {0};
    char *path = arena_printf(&scratch, "%s/gpulib-image-XXXXXX", directory);
    spill->fd = mkostemp(path, O_CLOEXEC);
    if (spill->fd < 0)
        return false;
    unlink(path);
    /* Others need room as well. */
    spill->room = MIN(limit.rlim_cur, (uint64_t)mount.f_bavail * (uint64_t)mount.f_bsize / 2);
    return true;
}

int64_t spill_append(Spill *spill, Span bytes) {
    if (!spill->is_open && !spill->error)
        spill->is_open =
            open_in(spill, getenv("TMPDIR")) || open_in(spill, "/var/tmp") || open_in(spill, "/tmp");
    if (!spill->is_open || bytes.size > spill->room - spill->size)
        spill->error = ENOSPC;
    if (spill->error)
        return -spill->error;

    ssize_t written = pwrite(spill->fd, bytes.data, bytes.size, (off_t)spill->size);
    if (written != (ssize_t)bytes.size) {
        spill->error = written < 0 ? errno : ENOSPC;
        return -spill->error;
    }
    spill->size += bytes.size;
    return (int64_t)(spill->size - bytes.size);
}

bool spill_read(const Spill *spill, uint64_t offset, void *buffer, size_t size) {
    return pread(spill->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

void spill_done(Spill *spill) {
    if (spill->is_open)
        close(spill->fd);
    *spill = (Spill){0};
}
