#include "base/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int publish_file(Arena *arena, const char *path, const char *text) {
    /* A rename would put a plain file in the place of a link or a device, such as /dev/stdout. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return -EINVAL;

    char *draft = arena_printf(arena, "%s.XXXXXX", path);
    _cleanup_close_ int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (dprintf(fd, "%s", text) >= 0 && fchmod(fd, 0644) == 0 && fsync(fd) == 0 && rename(draft, path) == 0)
        return 0;
    int error = errno;
    unlink(draft);
    return -error;
}
