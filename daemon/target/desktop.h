/* The desktop entry that starts a program from a menu or an icon. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

/* The entry's path, or NULL. The control group and the program may be NULL. */
const char *desktop_entry_of(Host *host, Environment environment, const char *cgroup, const char *program);
/* The entry's text with these words put before each of its commands, or NULL. */
const char *desktop_entry_with(Host *host, const char *path, const char *words);
