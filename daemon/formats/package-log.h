/* The logs of dpkg, pacman and dnf. */
#pragma once

#include "base/text.h"

typedef struct PackageChange {
    int64_t time;       /* of the last line about it */
    const char *action; /* install, upgrade, downgrade, reinstall or remove */
    const char *package;
    const char *versions; /* "1.0", or "1.0 -> 1.1" */
} PackageChange;

typedef VEC(PackageChange) PackageChanges;

/* Oldest first. Lines of any other form are passed over. */
typedef PackageChanges PackageLogParser(Arena *arena, const char *text);

PackageLogParser dpkg_log_parse;
PackageLogParser pacman_log_parse;
PackageLogParser dnf_log_parse;
