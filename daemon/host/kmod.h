/* libkmod, in a child. It unpacks a module of a hundred megabytes into memory, maps files that may shrink,
 * and brings a crypto library along; none of that belongs in the daemon. */
#pragma once

#include "host/host.h"

/* -ENOPKG where libkmod is not installed, and -ENOEXEC for a file that it cannot make sense of. */
int kmod_read_module(Arena *arena, const char *path, int milliseconds, ModuleInfo *ret);
