/* The desktop entry that starts a program from a menu or an icon. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

/* The entry's path, or NULL. The control group and the program may be NULL. */
const char *desktop_entry_of(Host *host, Environment environment, const char *cgroup, const char *program);
/* The entry's text with these words put before each of its commands, or NULL. */
const char *desktop_entry_with(Host *host, const char *path, const char *words);

/* Where a user's own copy of the entry lies, which hides the system's. */
const char *desktop_entry_in_home(Arena *arena, const char *path, const char *home);
/* The variables that its command sets through env(1). One that it unsets has a NULL value. */
Environment desktop_entry_variables(Host *host, const char *path);
