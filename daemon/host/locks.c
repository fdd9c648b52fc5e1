#include "host/locks.h"

#include <sys/sysmacros.h>

#include "host/internal.h"

static bool names_file(Arena *arena, const char *line, dev_t device, ino_t inode) {
    return strstr(line,
                  arena_printf(arena, " %02x:%02x:%ju ", major(device), minor(device), (uintmax_t)inode));
}

/* A line reads "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Its device is the mount's, which
 * on btrfs and on overlays is not the one that stat() gives. Any reader can take the other kinds of lock. */
static bool is_listed(Host *host, const Node *file) {
    Arena *arena = host_arena(host);
    const Mount *mount = host_mount_of(host, file->path);
    Strings lines = text_words(arena, host_read_kernel_constant(host, "/proc/locks") ?: "", "\n");
    FOR_EACH (line, lines)
        if (strstr(line, " WRITE ") && (strstr(line, " POSIX ") || strstr(line, " OFDLCK ")) &&
            names_file(arena, line, mount ? mount->device : file->device, file->inode))
            return true;
    return false;
}

/* The subvolumes of btrfs share a device and use the same inode numbers, so the file itself is asked too, if
 * it may be opened. */
bool host_is_write_locked(Host *host, const Node *file) {
    if (!is_listed(host, file))
        return false;
    /* A busy host's list never stands still, so only what has found a lock is made to rest on it. */
    host_read_kernel_text(host, "/proc/locks");
    DiskFile opened;
    if (!S_ISREG(file->mode) || !file->store->on_disk ||
        DISK_CALL(host->tree, open, file->store->on_disk, false, &opened) < 0)
        return true;
    int r = DISK_CALL(host->tree, test_write_lock, &opened);
    DISK_CALL(host->tree, close, &opened);
    return r != 0;
}

bool host_may_have_process(Host *host, pid_t pid) {
    return pid <= 0 || host->options->foreign || host->options->mounted ||
           DISK_CALL(host->tree, find_process, pid) != -ESRCH;
}
