/* The directories of a host that may hold GPU libraries. */
#pragma once

#include "answer/answer.h"
#include "loader/glibc.h"

typedef struct Index {
    Strings directories; /* those that exist: the loader's own first, each under its first spelling */
    size_t n_configured; /* how many of them are the loader's own */
    Strings spellings;   /* every path by which the catalogue or the loader names one, existing or not */
    Strings closed;      /* vendor directories that we may not look into */
    /* Trees that are too large to walk to their end. No blind spot, since the loader's own directories are
     * all there: only a copy off the search path can be missed. */
    Strings cut_short;
} Index;

/* `extra` are the directories that the configuration adds. */
Index index_build(Host *host, const Glibc *glibc, Strings extra);

void index_admit_limits(Arena *arena, const Index *index, UncheckedList *unchecked);
