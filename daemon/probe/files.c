#include "probe/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/path.h"

const char *first_line_of(Arena *arena, const char *path) {
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return "";
    char text[PATH_MAX] = "";
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        return "";
    return arena_strndup(arena, text, strcspn(text, "\n"));
}

Strings entries_of(Arena *arena, const char *directory, const char *pattern) {
    Strings paths = {0};
    DIR *stream = opendir(directory);
    if (!stream)
        return paths;
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (matches_any(entry->d_name, STRINGS(pattern)))
            VEC_PUSH(arena, paths, path_join(arena, directory, entry->d_name));
    closedir(stream);
    strings_sort_unique(&paths);
    return paths;
}

bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int publish_line(Arena *arena, const char *path, const char *line) {
    /* A rename would put a plain file in the place of a link or a device, such as /dev/stdout. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return -EINVAL;

    char *draft = arena_printf(arena, "%s.XXXXXX", path);
    _cleanup_close_ int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (dprintf(fd, "%s\n", line) >= 0 && fchmod(fd, 0644) == 0 && fsync(fd) == 0 && rename(draft, path) == 0)
        return 0;
    int error = errno;
    unlink(draft);
    return -error;
}
