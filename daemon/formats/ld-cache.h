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

/* The entries borrow from `bytes`. Returns -EBADMSG for a file that the loader would ignore. */
int ld_cache_parse(Arena *arena, Span bytes, bool big_endian, LdCache *ret);
/* The entries for one name, found by bisection as the loader finds them. */
LdCache ld_cache_find(LdCache cache, const char *name);
/* The new format, followed by a NUL that is not counted. */
Span ld_cache_format(Arena *arena, LdCache cache, bool big_endian);
