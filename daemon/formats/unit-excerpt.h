/* Units, environment files and desktop entries, without what gpulib does not read of them: other variables,
 * and the arguments of commands. Each result is a file of the same kind. These are filters for
 * host/text-excerpt.h, and take no data. */
#pragma once

#include "base/text.h"

const char *abridge_unit(Arena *arena, const char *text, const void *data);
const char *abridge_environment_file(Arena *arena, const char *text, const void *data);
/* Which program it starts, with which variables, and whether that is a terminal. */
const char *abridge_desktop_entry(Arena *arena, const char *text, const void *data);
/* For a hint that copies it: all of it, or nothing if a command has other variables or has operands. */
const char *desktop_entry_unless_private(Arena *arena, const char *text, const void *data);
