#include "base/process-info.h"

#include <limits.h>

static const char *link_target(Arena *arena, const char *link) {
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof(target));
    return length > 0 ? arena_strndup(arena, target, (size_t)length) : NULL;
}

const char *own_directory(Arena *arena) {
    char path[PATH_MAX];
    return getcwd(path, sizeof(path)) ? arena_strdup(arena, path) : NULL;
}

const char *own_executable(Arena *arena) {
    return link_target(arena, "/proc/self/exe");
}

const char *own_mount_namespace(Arena *arena) {
    return link_target(arena, "/proc/self/ns/mnt");
}
