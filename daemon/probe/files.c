#include "probe/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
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
