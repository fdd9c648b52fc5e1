/* The host's users and groups, as far as its own files know them. A directory service is not asked: it could
 * hang. */
#pragma once

#include "host/host.h"

/* NULL if there is none. */
const char *user_name(Host *host, uid_t user);
/* Its number, if it has no name. */
const char *group_name(Host *host, gid_t group);
/* Root's, if there is no such account. */
uid_t user_named(Host *host, const char *name);
