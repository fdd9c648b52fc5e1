/* Paths as text. Nothing here looks at a file, so ".." is never folded except where it says so. */
#pragma once

#include "base/text.h"

static inline bool path_is_absolute(const char *path) {
    return path[0] == '/';
}

static inline bool has_slash(const char *name) {
    return strchr(name, '/');
}

/* An empty directory leaves the name as it is. */
const char *path_join(Arena *arena, const char *directory, const char *name);
const char *path_basename(const char *path);
/* "." for a name without a slash. */
const char *path_dirname(Arena *arena, const char *path);
const char *path_strip_slashes(Arena *arena, const char *path);
/* Folds ".", ".." and repeated slashes of an absolute path, as if it held no symbolic link. */
const char *path_fold(Arena *arena, const char *path);
/* What follows the directory and its slash ("" for the directory itself), or NULL if the path is elsewhere.
 */
const char *path_below(const char *path, const char *directory);
