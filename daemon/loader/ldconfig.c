#include "loader/ldconfig.h"

#include <errno.h>

#include "base/path.h"
#include "host/what-if.h"

enum {
    DIRECTORIES_MAX = 4096,
};

typedef struct Directory {
    const char *path; /* as it was first spelled, which is how the cache spells it */
    const Node *node;
    const char *hwcaps;
    uint64_t legacy_hwcaps;
    bool libc6;
} Directory;

/* A file that lays claim to a name in its directory. */
typedef struct Claim {
    const char *name;
    const char *file;
    bool is_link;
    const Node *node;
    const ElfFile *elf;
} Claim;

typedef VEC(Claim) Claims;

typedef struct RankedEntry {
    LdCacheEntry entry;
    size_t rank;
} RankedEntry;

typedef struct Run {
    Host *host;
    Arena *arena;
    const Glibc *glibc;
    LdCacheFile old_cache;
    VEC(Directory) directories;
    VEC(RankedEntry) entries;
} Run;

static void add_entry(Run *run, LdCacheEntry entry) {
    VEC_PUSH(run->arena, run->entries, (RankedEntry){entry, run->entries.n});
}

/* Root can read what we cannot, so we take it that the cache is right about such files. */
static void keep_old_entries(Run *run, const char *path) {
    LdCache old = ld_cache_entries(run->arena, &run->old_cache);
    FOR_EACH (entry, old)
        if (streq(entry.path, path) || streq(path_dirname(run->arena, entry.path), path))
            add_entry(run, entry);
}

static uint64_t legacy_bits_of(const Run *run, const char *path) {
    Strings components = text_words(run->arena, path, "/");
    uint64_t bits = 0;
    for (; components.n > 0 && run->glibc->minor < GLIBC_DROPS_LEGACY_DIRECTORIES; components.n--) {
        uint64_t bit = legacy_hwcap_bit(run->glibc->architecture, VEC_LAST(components));
        if (!bit)
            break;
        bits += bit;
    }
    return bits;
}

static bool add_directory(Run *run, const char *path, const char *hwcaps, bool libc6) {
    Resolution resolution = host_resolve(run->host, path);
    if (resolution.error == EACCES)
        keep_old_entries(run, path);
    if (!resolution.node || !S_ISDIR(resolution.node->mode) || run->directories.n >= DIRECTORIES_MAX)
        return false;
    for (size_t i = 0; i < run->directories.n; i++) {
        Directory *known = &run->directories.items[i];
        if (same_file(known->node, resolution.node)) {
            known->libc6 = libc6;
            return false;
        }
    }
    VEC_PUSH(run->arena, run->directories,
             (Directory){path, resolution.node, hwcaps, legacy_bits_of(run, path), libc6});
    return true;
}

static void add_configured_directory(Run *run, const char *path, bool libc6) {
    if (!add_directory(run, path, NULL, libc6) || run->glibc->minor < GLIBC_HAS_HWCAPS_DIRECTORIES)
        return;
    Strings subdirectories = host_glob_in(run->host, path, "glibc-hwcaps/*");
    FOR_EACH (subdirectory, subdirectories)
        add_directory(run, subdirectory, path_basename(subdirectory), libc6);
}

static bool looks_like_library(const Run *run, const Directory *directory, const char *name) {
    if (strstr(name, ".#prelink#"))
        return false;
    if (run->glibc->minor >= GLIBC_IGNORES_DPKG_FILES &&
        matches_any(name, STRINGS("*.dpkg-new", "*.dpkg-tmp", "*;*")))
        return false;
    /* In a glibc-hwcaps subdirectory, ldconfig checks the names of regular files only. */
    if (directory->hwcaps && S_ISLNK(host_child(run->host, directory->node, name)->mode))
        return true;
    if (starts_with(name, "ld.so.") || starts_with(name, "ld64.so."))
        return true;
    return (starts_with(name, "lib") || starts_with(name, "ld-")) && strstr(name, ".so");
}

/* An ldconfig indexes the architectures of its own processor family. */
static bool is_indexable(const Run *run, const ElfFile *elf) {
    const Architecture *own = run->glibc->architecture;
    const Architecture *other = elf->architecture;
    if (!other || !elf->dynamic || elf->type != ET_DYN)
        return false;
    return other->machine == own->machine || streq_ptr(own->companion, other->name) ||
           streq_ptr(other->companion, own->name);
}

static void examine_entry(Run *run, const Directory *directory, const char *name, Claims *claims) {
    const Node *entry = host_child(run->host, directory->node, name);
    Library library = library_open_at(run->host, directory->node, name, ELF_HEADERS);
    if (library.error == EACCES)
        keep_old_entries(run, path_join(run->arena, directory->path, name));
    else if (!library.node && S_ISLNK(entry->mode) && strstr(name, ".so."))
        what_if_remove(run->host, entry);
    if (!library.elf || !is_indexable(run, library.elf))
        return;

    /* Any link but the soname's and the one for the linker counts as a file of its own. */
    const char *soname = library.elf->soname ? library.elf->soname : name;
    bool is_link = S_ISLNK(entry->mode) &&
                   (streq(name, soname) || (ends_with(name, ".so") && starts_with(soname, name)));
    VEC_PUSH(run->arena, *claims, (Claim){is_link ? name : soname, name, is_link, library.node, library.elf});
}

/* Within one name the winner comes first: a file beats a link, and then the greater file name wins. */
static int claim_compare(const void *first, const void *second) {
    const Claim *a = first;
    const Claim *b = second;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = (int)a->is_link - (int)b->is_link;
    return order != 0 ? order : version_compare(b->file, a->file);
}

static unsigned isa_level_of(const ElfFile *elf) {
    unsigned level = 0;
    while (level < 31 && elf->isa_needed >> (level + 1) != 0)
        level++;
    return level;
}

/* Only an architecture with no flag of its own, such as i386, shows whether a library links glibc. */
static int32_t cache_flags_of(const Run *run, const Directory *directory, const ElfFile *elf) {
    int32_t flags = elf->architecture->cache_flags;
    if (flags != CACHE_FLAG_LIBC6 || run->glibc->minor >= GLIBC_ASSUMES_LIBC6 || directory->libc6 ||
        elf->interpreter)
        return flags;
    FOR_EACH (need, elf->needs)
        if (streq(need.name, "libc.so.6") || streq(need.name, "libm.so.6"))
            return flags;
    return CACHE_FLAG_ELF;
}

static void grant_claim(Run *run, const Directory *directory, const Claim *claim) {
    const char *path = path_join(run->arena, directory->path, directory->hwcaps ? claim->file : claim->name);
    /* This fails, as it should, where a regular file has the soname. That file is then what the cache names.
     */
    if (!directory->hwcaps && !claim->is_link && !same_file(host_resolve(run->host, path).node, claim->node))
        what_if_make_link(run->host, path, claim->file, 0);

    add_entry(run, (LdCacheEntry){
                       .flags = cache_flags_of(run, directory, claim->elf),
                       .name = claim->name,
                       .path = path,
                       .hwcaps = directory->hwcaps,
                       .isa_level = directory->hwcaps ? isa_level_of(claim->elf) : 0,
                       .legacy_hwcaps = directory->hwcaps ? 0 : directory->legacy_hwcaps,
                   });
}

static void scan_directory(Run *run, Directory directory) {
    if (!host_can_list(run->host, directory.node))
        keep_old_entries(run, directory.path);

    Claims claims = {0};
    Entries entries = host_list(run->host, directory.node);
    FOR_EACH (entry, entries) {
        if (looks_like_library(run, &directory, entry.name))
            examine_entry(run, &directory, entry.name, &claims);
        else if (!directory.hwcaps && legacy_hwcap_bit(run->glibc->architecture, entry.name) &&
                 run->glibc->minor < GLIBC_DROPS_LEGACY_DIRECTORIES)
            add_directory(run, path_join(run->arena, directory.path, entry.name), NULL, directory.libc6);
    }

    VEC_SORT(claims, claim_compare);
    for (size_t i = 0; i < claims.n; i++)
        if (i == 0 || !streq(claims.items[i].name, claims.items[i - 1].name))
            grant_claim(run, &directory, &claims.items[i]);
}

static int descending(uint64_t a, uint64_t b) {
    return (a < b) - (a > b);
}

static int entry_compare(const void *first, const void *second) {
    const LdCacheEntry *a = &((const RankedEntry *)first)->entry;
    const LdCacheEntry *b = &((const RankedEntry *)second)->entry;
    int by_name = version_compare(b->name, a->name);
    if (by_name != 0)
        return by_name;

    const int criteria[] = {
        descending((uint32_t)a->flags, (uint32_t)b->flags),
        a->hwcaps && b->hwcaps ? strcmp(a->hwcaps, b->hwcaps)
                               : descending(a->hwcaps != NULL, b->hwcaps != NULL),
        __builtin_popcountll(b->legacy_hwcaps) - __builtin_popcountll(a->legacy_hwcaps),
        descending(a->legacy_hwcaps, b->legacy_hwcaps),
    };
    FOR_ROWS (order, criteria)
        if (*order != 0)
            return *order;
    return descending(((const RankedEntry *)second)->rank, ((const RankedEntry *)first)->rank);
}

LdCache ldconfig_run(Host *host, const Glibc *glibc) {
    Run run = {
        .host = host, .arena = host_arena(host), .glibc = glibc, .old_cache = glibc_read_cache(host, glibc)};
    ConfiguredDirectories configured = ldconfig_directories(host, glibc);
    FOR_EACH (directory, configured)
        add_configured_directory(&run, directory.path, directory.libc6);
    /* A scan may add legacy subdirectories to the end of the list. */
    for (size_t i = 0; i < run.directories.n; i++)
        scan_directory(&run, run.directories.items[i]);

    VEC_SORT(run.entries, entry_compare);
    LdCache cache = {0};
    FOR_EACH (ranked, run.entries)
        VEC_PUSH(run.arena, cache, ranked.entry);
    bool big_endian = glibc->architecture->byte_order == ELFDATA2MSB;
    what_if_write_file(host, glibc->cache_path, ld_cache_format(run.arena, cache, big_endian), 0);
    return cache;
}
