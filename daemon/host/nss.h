/* The name service switch, in a child, since a directory service can hang. */
#pragma once

#include "host/disk.h"

/* -ENOENT if there is no such account. */
int nss_find(Arena *arena, AccountQuery query, const char *key, int milliseconds, const char **ret);
