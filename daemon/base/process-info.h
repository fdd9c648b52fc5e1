/* Facts about this very process. Each is NULL where it cannot be learned, as without /proc. */
#pragma once

#include "base/arena.h"

const char *own_directory(Arena *arena);
const char *own_executable(Arena *arena);
/* Such as "mnt:[4026531841]". */
const char *own_mount_namespace(Arena *arena);
