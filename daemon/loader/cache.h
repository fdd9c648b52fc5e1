/* ld.so.cache as a host has it: the file on the disk, or what a simulated ldconfig has made of that.
 *
 * A rebuilt cache is kept as its differences from the file. So a simulated repair costs as much as it
 * changes, however many libraries there are. */
#pragma once

#include "base/string-set.h"
#include "loader/glibc.h"

/* Entries in groups: by name, or by directory. */
typedef struct CacheGroups {
    Strings keys;
    StringMap entries;
} CacheGroups;

void cache_groups_add(Arena *arena, CacheGroups *groups, const char *key, LdCacheEntry entry);
LdCache cache_group(const CacheGroups *groups, const char *key);

typedef struct CacheOnDisk {
    const Node *file; /* NULL if there is none */
    CacheGroups by_name;
    CacheGroups by_directory;
    Strings contested; /* names for which the order of the directories decides */
} CacheOnDisk;

/* Read once for a question, and the same in every what-if layer. */
const CacheOnDisk *cache_on_disk(Host *host, const Glibc *glibc);

typedef struct CacheChange {
    const char *name;
    LdCache entries;
} CacheChange;

typedef VEC(CacheChange) CacheChanges;

/* Gives a what-if host a cache in which these names have these entries, and all others those on the disk. */
void cache_rebuild(Host *host, const Glibc *glibc, CacheChanges changes);

typedef struct Cache {
    LdCacheFile file; /* empty if there is none, if it is junk or unreadable, or if it has been rebuilt */
    StringMap *found; /* the file's entries for each name that the question has sought */
    const struct Rebuilt *rebuilt;
} Cache;

Cache cache_read(Host *host, const Glibc *glibc);
/* The one entry that the loader would try, or NULL. The arena must be the host's. */
const LdCacheEntry *cache_lookup(Arena *arena, const Glibc *glibc, const Cache *cache, const char *name);
/* In the order of the file. */
LdCache cache_entries(Arena *arena, const Cache *cache);
/* The names whose entries are not those on the disk. */
Strings cache_changed_names(const Cache *cache);
