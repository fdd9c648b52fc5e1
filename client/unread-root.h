/* What people give to --root that gpulib does not read: an image's name, a SIF and a squashfs. */
#pragma once

#include <stdbool.h>

/* If it is one of those, says so with the command that makes it readable, and returns true. */
bool explain_unread_root(const char *root);
