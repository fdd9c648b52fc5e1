/* Files that other programs read while we replace them. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/span.h"

/* Replaces the file at one stroke with one that everybody can read. Returns 0 or a negative errno. */
int publish_file(Arena *arena, const char *path, const char *text);
int publish_bytes(Arena *arena, const char *path, Span bytes, mode_t mode);
/* Whether that could begin: the directory is writable, and not full. It leaves nothing behind. */
int publish_rehearse(Arena *arena, const char *path);

/* Returns 0 or a negative errno. */
int write_all(int fd, Span bytes);
