#include "base/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"

enum {
    DRAFT_STEM_BYTES_MAX = 200, /* so that the longest name still leaves room for the rest */
};

int write_all(int fd, Span bytes) {
    while (bytes.size > 0) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (n < 0)
            return -errno;
        bytes = (Span){bytes.data + n, bytes.size - (size_t)n};
    }
    return 0;
}

/* It is hidden, for those who read the whole directory. Returns its descriptor, or a negative errno. */
static int open_draft(Arena *arena, const char *path, char **ret) {
    /* A rename would put a plain file in the place of a link or a device, such as /dev/stdout. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return -EINVAL;
    *ret = arena_printf(arena, "%s/.%.*s.XXXXXX", path_dirname(arena, path), DRAFT_STEM_BYTES_MAX,
                        path_basename(path));
    int fd = mkostemp(*ret, O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int publish_bytes(Arena *arena, const char *path, Span bytes, mode_t mode) {
    char *draft = NULL;
    _cleanup_close_ int fd = open_draft(arena, path, &draft);
    if (!draft || fd < 0)
        return fd;
    int r = write_all(fd, bytes);
    /* A file system without modes, such as FAT, may refuse to change them. */
    if (r == 0 && ((fchmod(fd, mode) < 0 && errno != EPERM) || fsync(fd) < 0 || rename(draft, path) < 0))
        r = -errno;
    if (r < 0)
        unlink(draft);
    return r;
}

int publish_file(Arena *arena, const char *path, const char *text) {
    return publish_bytes(arena, path, (Span){(const unsigned char *)text, strlen(text)}, 0644);
}

int publish_rehearse(Arena *arena, const char *path) {
    char *draft = NULL;
    _cleanup_close_ int fd = open_draft(arena, path, &draft);
    if (!draft || fd < 0)
        return fd;
    unlink(draft);
    return write(fd, "", 1) < 0 ? -errno : 0;
}
