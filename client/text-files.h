/* The files that `explain` is given, as one stream. Each failure is logged here. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Whether every word names a file, a pipe or a directory. A device is never opened. */
bool are_files(Strings words);
/* False for what reading would get nothing out of, such as a compressed log. `alone`: no other text joins it.
 */
bool is_text_file(Arena *arena, int fd, const char *path, bool alone);

/* Returns a descriptor, or -1. Several files are fed to it by a child. */
int text_files_open(Arena *arena, Strings paths, pid_t *ret_feeder);
/* `drained`: it was read to its end. False if that still left something out. */
bool text_files_close(int fd, pid_t feeder, bool drained);
