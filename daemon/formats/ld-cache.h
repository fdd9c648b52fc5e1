/* /etc/ld.so.cache in its old, new and combined formats. */
#pragma once

#include "base/span.h"
#include "base/text.h"

typedef struct LdCacheEntry {
    int32_t flags;
    const char *name;
    const char *path;
    const char *hwcaps;     /* the glibc-hwcaps subdirectory, if it is in one */
    unsigned isa_level;     /* that such an entry needs: 0 for the baseline */
    uint64_t legacy_hwcaps; /* the bits of other subdirectories, such as tls */
} LdCacheEntry;

/* In the file's order, which is descending by version_compare() of the names. */
typedef VEC(LdCacheEntry) LdCache;

/* Where the tables lie in the file's bytes, from which the entries borrow. A zeroed one is empty. */
typedef struct LdCacheFile {
    bool big_endian;
    Span entries;
    size_t entry_size;
    Span strings;      /* what string offsets count from */
    Span hwcaps_names; /* string offsets */
    int error; /* the errno of a file that could not be read: it is empty, but may well list any name */
} LdCacheFile;

/* Returns -EBADMSG for a file that the loader would ignore. */
int ld_cache_open(Span bytes, bool big_endian, LdCacheFile *ret);
LdCache ld_cache_entries(Arena *arena, const LdCacheFile *file);
/* The entries for one name, found by bisection as the loader finds them. */
LdCache ld_cache_find(Arena *arena, const LdCacheFile *file, const char *name);

typedef const char *LdCacheEdit(void *data, const char *text);
/* A copy of the file in which each entry has the name and the path that `edit` gives it. The new texts are
 * appended, and the old ones stay where they are. */
Span ld_cache_edited(Arena *arena, Span bytes, const LdCacheFile *file, LdCacheEdit *edit, void *data);

bool ld_cache_entry_equals(const LdCacheEntry *a, const LdCacheEntry *b);
