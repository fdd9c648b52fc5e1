/* Which of dpkg's file lists are worth reading for one file. dpkg keeps no index by path, and with thousands
 * of packages even to list them takes several times as long as the rest of an answer. */
#pragma once

#include "host/host.h"

#define DPKG_LISTS "/var/lib/dpkg/info"

/* The path of an installed package's list, or NULL. */
const char *dpkg_list_of(Host *host, const char *package, const char *architecture);
/* Those of the installed packages that a file of this name would have, by convention or by the catalogue.
 * `file` is NULL if it is gone. */
Strings dpkg_likely_lists(Host *host, const char *name, const Node *file);
/* Whether it is worth reading all the other lists too. */
bool dpkg_may_own(Host *host, const Node *file);
