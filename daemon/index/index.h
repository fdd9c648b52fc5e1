/* The directories of a host that may hold GPU libraries. */
#pragma once

#include "loader/glibc.h"

typedef struct Index {
    Strings directories; /* those that exist: the loader's own first, each under its first spelling */
    Strings spellings;   /* every path by which the catalogue or the loader names one, existing or not */
    Strings closed;      /* vendor directories that we may not look into */
} Index;

Index index_build(Host *host, const Glibc *glibc);
/* Judges by the text alone, so that asking opens nothing. */
bool index_covers(const Index *index, const char *directory);
