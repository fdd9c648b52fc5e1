#include "base/path.h"

const char *path_join(Arena *arena, const char *directory, const char *name) {
    size_t length = strlen(directory);
    char *path = arena_alloc(arena, length + strlen(name) + 2, 1);
    char *end = stpcpy(path, directory);
    if (length > 0 && directory[length - 1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

const char *path_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_dirname(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

const char *path_strip_slashes(Arena *arena, const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return path[length] ? arena_strndup(arena, path, length) : path;
}

const char *path_fold(Arena *arena, const char *path) {
    Strings parts = text_words(arena, path, "/");
    Strings kept = {0};
    FOR_EACH (part, parts) {
        if (streq(part, ".."))
            kept.n -= kept.n > 0;
        else if (!streq(part, "."))
            VEC_PUSH(arena, kept, part);
    }
    return path_join(arena, "/", strings_join(arena, kept, "/"));
}

const char *path_below(const char *path, const char *directory) {
    const char *rest = starts_with(path, directory);
    if (!rest || !*rest || ends_with(directory, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}
