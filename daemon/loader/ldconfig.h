/* What ldconfig(8) would do. The real one is never run: it deletes broken links and repoints others. */
#pragma once

#include "loader/glibc.h"

#define LD_SO_CONF "/etc/ld.so.conf"
#define LD_SO_PRELOAD "/etc/ld.so.preload"

typedef struct ConfiguredDirectory {
    const char *path;
    const char *file; /* that lists it; NULL for a default directory */
    bool libc6;       /* it is listed as DIRECTORY=libc6 */
} ConfiguredDirectory;

typedef VEC(ConfiguredDirectory) ConfiguredDirectories;

/* Those of ld.so.conf and its includes, then the default ones: in order, whether they exist or not. */
ConfiguredDirectories ldconfig_directories(Host *host, const Glibc *glibc);

/* Changes the links and the cache of a what-if host. */
void ldconfig_run(Host *host, const Glibc *glibc);
