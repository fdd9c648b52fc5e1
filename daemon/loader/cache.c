#include "loader/cache.h"

#include "base/path.h"
#include "host/what-if.h"

enum {
    CACHE_BYTES_MAX = 64 << 20,
};

typedef struct Rebuilt {
    const Node *file; /* an empty one, which stands for it in its what-if layer */
    const CacheOnDisk *old;
    Strings changed;
    StringMap entries; /* of the changed names */
} Rebuilt;

typedef struct Memo {
    StringMap on_disk; /* by path */
    VEC(const Rebuilt *) rebuilt;
} Memo;

static Memo *memo_of(Host *host) {
    static const char key;
    return host_memo(host, &key, sizeof(Memo));
}

void cache_groups_add(Arena *arena, CacheGroups *groups, const char *key, LdCacheEntry entry) {
    LdCache *group = string_map_get(&groups->entries, key);
    if (group) {
        VEC_PUSH(arena, *group, entry);
        return;
    }
    group = ARENA_NEW(arena, LdCache, arena_copy(arena, &entry, sizeof(entry)), 1, 1);
    string_map_put(arena, &groups->entries, key, group);
    VEC_PUSH(arena, groups->keys, key);
}

LdCache cache_group(const CacheGroups *groups, const char *key) {
    const LdCache *group = string_map_get(&groups->entries, key);
    return group ? *group : (LdCache){0};
}

static LdCacheFile read_file(Host *host, const Glibc *glibc) {
    Span bytes = {0};
    LdCacheFile file = {0};
    int error = -host_read(host, glibc->cache_path, CACHE_BYTES_MAX, &bytes);
    if (error_is_unknown(error))
        file.error = error;
    else if (!error)
        ld_cache_open(bytes, glibc->architecture->byte_order == ELFDATA2MSB, &file);
    return file;
}

const CacheOnDisk *cache_on_disk(Host *host, const Glibc *glibc) {
    Arena *arena = host_arena(host);
    StringMap *known = &memo_of(host)->on_disk;
    CacheOnDisk *cache = string_map_get(known, glibc->cache_path);
    if (cache)
        return cache;

    Host *disk = what_if_base(host);
    cache = ARENA_NEW(arena, CacheOnDisk, .file = host_resolve(disk, glibc->cache_path).node);
    LdCacheFile file = read_file(disk, glibc);
    LdCache entries = ld_cache_entries(arena, &file);
    FOR_EACH (entry, entries) {
        LdCache earlier = cache_group(&cache->by_name, entry.name);
        if (earlier.n > 0 && VEC_LAST(earlier).flags == entry.flags)
            VEC_PUSH(arena, cache->contested, entry.name);
        cache_groups_add(arena, &cache->by_name, entry.name, entry);
        cache_groups_add(arena, &cache->by_directory, path_dirname(arena, entry.path), entry);
    }
    string_map_put(arena, known, glibc->cache_path, cache);
    return cache;
}

static bool are_same_entries(LdCache a, LdCache b) {
    for (size_t i = 0; i < MIN(a.n, b.n); i++)
        if (!ld_cache_entry_equals(&a.items[i], &b.items[i]))
            return false;
    return a.n == b.n;
}

void cache_rebuild(Host *host, const Glibc *glibc, CacheChanges changes) {
    Arena *arena = host_arena(host);
    if (!what_if_write_file(host, glibc->cache_path, span_of_text(""), 0))
        return;

    Rebuilt *rebuilt =
        ARENA_NEW(arena, Rebuilt, host_entry(host, glibc->cache_path), cache_on_disk(host, glibc));
    for (size_t i = 0; i < changes.n; i++) {
        CacheChange *change = &changes.items[i];
        if (are_same_entries(change->entries, cache_group(&rebuilt->old->by_name, change->name)))
            continue;
        VEC_PUSH(arena, rebuilt->changed, change->name);
        string_map_put(arena, &rebuilt->entries, change->name, &change->entries);
    }
    Memo *memo = memo_of(host);
    VEC_PUSH(arena, memo->rebuilt, rebuilt);
}

Cache cache_read(Host *host, const Glibc *glibc) {
    if (glibc->musl)
        return (Cache){0};
    const Node *file = host_resolve(host, glibc->cache_path).node;
    const Memo *memo = memo_of(host);
    FOR_EACH (rebuilt, memo->rebuilt)
        if (rebuilt->file == file)
            return (Cache){.rebuilt = rebuilt};

    static const char keys[2]; /* one for each byte order */
    const char *key = &keys[glibc->architecture->byte_order == ELFDATA2MSB];
    return (Cache){read_file(host, glibc), file ? node_memo(host, file, key, sizeof(StringMap)) : NULL};
}

static LdCache find_in_file(Arena *arena, const Cache *cache, const char *name) {
    LdCache *named = string_map_get(cache->found, name);
    if (!named) {
        named = arena_alloc(arena, 1, sizeof(LdCache));
        *named = ld_cache_find(arena, &cache->file, name);
        string_map_put(arena, cache->found, arena_strdup(arena, name), named);
    }
    return *named;
}

static LdCache entries_named(Arena *arena, const Cache *cache, const char *name) {
    if (!cache->rebuilt)
        return cache->found ? find_in_file(arena, cache, name) : (LdCache){0};
    const LdCache *changed = string_map_get(&cache->rebuilt->entries, name);
    return changed ? *changed : cache_group(&cache->rebuilt->old->by_name, name);
}

const LdCacheEntry *cache_lookup(Arena *arena, const Glibc *glibc, const Cache *cache, const char *name) {
    return glibc_choose_entry(glibc, entries_named(arena, cache, name));
}

static int name_compare(const void *first, const void *second) {
    return version_compare(*(const char *const *)second, *(const char *const *)first);
}

LdCache cache_entries(Arena *arena, const Cache *cache) {
    const Rebuilt *rebuilt = cache->rebuilt;
    if (!rebuilt)
        return ld_cache_entries(arena, &cache->file);

    Strings names = {0};
    FOR_EACH (name, rebuilt->changed)
        VEC_PUSH(arena, names, name);
    FOR_EACH (name, rebuilt->old->by_name.keys)
        if (!string_map_get(&rebuilt->entries, name))
            VEC_PUSH(arena, names, name);
    VEC_SORT(names, name_compare);

    LdCache all = {0};
    FOR_EACH (name, names) {
        LdCache named = entries_named(arena, cache, name);
        FOR_EACH (entry, named)
            VEC_PUSH(arena, all, entry);
    }
    return all;
}

Strings cache_changed_names(const Cache *cache) {
    return cache->rebuilt ? cache->rebuilt->changed : (Strings){0};
}
