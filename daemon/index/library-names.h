/* Which library a file is, when its soname cannot be read. */
#pragma once

#include "loader/library.h"

/* A damaged file has lost its soname, but the link of that name still leads to it. Returns the shortest
 * versioned name in the directory that does, or NULL if there is none or the file speaks for itself. */
const char *library_name_by_link(Host *host, const Node *directory, const Library *library);
