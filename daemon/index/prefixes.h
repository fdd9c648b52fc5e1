/* The library directories under the prefixes that a caller's environment names. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

/* Those that exist, the most specific prefix first. */
Strings prefix_directories(Host *host, Environment environment);
/* The library directories of the wheels in a site-packages directory. */
Strings wheel_directories(Host *host, const char *site_packages);
/* Those of the wheels in these sites, and of the prefix, which may be NULL. */
Strings python_directories(Host *host, const char *prefix, Strings sites);

/* The absolute path in that variable, or NULL. A public_only host refuses it. */
const char *named_prefix(Host *host, Environment environment, const char *variable);
/* Likewise the user's XDG_DATA_HOME, or its default. */
const char *data_home(Host *host, Environment environment);
