/* Files that other programs read while we replace them. */
#pragma once

#include "base/arena.h"

/* Replaces the file at one stroke with one that everybody can read. Returns 0 or a negative errno. */
int publish_file(Arena *arena, const char *path, const char *text);
