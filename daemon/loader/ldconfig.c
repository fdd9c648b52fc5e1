/* A question simulates ldconfig many times, and nearly all that it finds is the same each time. So each
 * directory is surveyed once, as it is on the disk. The entries whose names are alike up to ".so" are a stem.
 * A stem is settled if its links stay within it and ldconfig would leave them alone: then nothing but an edit
 * to that stem can change its part of the cache. Each run examines only the rest. */
#include "loader/ldconfig.h"

#include <dirent.h>
#include <errno.h>

#include "base/path.h"
#include "catalog/families.h"
#include "host/what-if.h"
#include "loader/cache.h"

enum {
    DIRECTORIES_MAX = 4096,
    /* Fewer than the links that the kernel follows, so that any chain within a stem is followed. */
    SETTLED_FILES_MAX = 32,
};

typedef struct Stem {
    const char *prefix; /* "libcuda.so" */
    Strings files;
    Strings non_links; /* of those, as far as the listing tells */
    LdCache old_entries;
    LdCache entries; /* if it is settled */
    bool is_settled;
} Stem;

typedef VEC(Stem *) Stems;

typedef struct Survey {
    StringMap stems;   /* by prefix */
    Strings unsettled; /* the entries that ldconfig looks at, but for those of the settled stems */
    Strings stale;     /* names for which the old cache and the settled stems disagree about this directory */
} Survey;

typedef struct Directory {
    const char *path; /* as it was first spelled, which is how the cache spells it */
    const Node *node;
    const char *hwcaps;
    uint64_t legacy_hwcaps;
    bool libc6;
    const Survey *survey; /* NULL if an edit has put the directory there */
    Stems reopened;       /* settled ones that this run has examined after all */
    CacheGroups granted;  /* by name: what this run has found outside the settled stems */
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

typedef struct Run {
    Host *host;
    Arena *arena;
    const Glibc *glibc;
    const CacheOnDisk *old;
    VEC(Directory *) directories;
    CacheGroups kept; /* by name: the old entries of directories that are closed to us */
    StringSet is_doubtful;
    Strings doubtful; /* the names whose entries may not be the old ones */
} Run;

static void doubt(Run *run, const char *name) {
    if (string_set_add(run->arena, &run->is_doubtful, name))
        VEC_PUSH(run->arena, run->doubtful, name);
}

static void doubt_entries(Run *run, LdCache entries) {
    FOR_EACH (entry, entries)
        doubt(run, entry.name);
}

static void add_entry(Run *run, CacheGroups *groups, LdCacheEntry entry) {
    cache_groups_add(run->arena, groups, entry.name, entry);
    doubt(run, entry.name);
}

/* Root can read what we cannot, so we take it that the cache is right about such files. `path` is NULL for
 * all of the directory. */
static void keep_old_entries(Run *run, CacheGroups *groups, const char *directory, const char *path) {
    LdCache old = cache_group(&run->old->by_directory, directory);
    FOR_EACH (entry, old)
        if (!path || streq(entry.path, path))
            add_entry(run, groups, entry);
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
        keep_old_entries(run, &run->kept, path, NULL);
    if (!resolution.node || !S_ISDIR(resolution.node->mode))
        return false;
    if (run->directories.n >= DIRECTORIES_MAX) {
        host_add_blind_spot(run->host, LD_SO_CONF, "it names more directories than gpulib follows");
        return false;
    }
    FOR_EACH (known, run->directories) {
        if (same_file(known->node, resolution.node)) {
            known->libc6 = libc6;
            return false;
        }
    }
    VEC_PUSH(
        run->arena, run->directories,
        ARENA_NEW(run->arena, Directory, path, resolution.node, hwcaps, legacy_bits_of(run, path), libc6));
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
        (ends_with(name, ".dpkg-new") || ends_with(name, ".dpkg-tmp") || strchr(name, ';')))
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

static bool is_legacy_subdirectory(const Run *run, const Directory *directory, const char *name) {
    return !directory->hwcaps && run->glibc->minor < GLIBC_DROPS_LEGACY_DIRECTORIES &&
           legacy_hwcap_bit(run->glibc->architecture, name);
}

static void add_claim(const Run *run, const Node *entry, const Library *library, Claims *claims) {
    if (!library->elf || !is_indexable(run, library->elf))
        return;

    /* Any link but the soname's and the one for the linker counts as a file of its own. */
    const char *name = entry->name;
    const char *soname = library->elf->soname ? library->elf->soname : name;
    bool is_link = S_ISLNK(entry->mode) &&
                   (streq(name, soname) || (ends_with(name, ".so") && starts_with(soname, name)));
    VEC_PUSH(run->arena, *claims,
             (Claim){is_link ? name : soname, name, is_link, library->node, library->elf});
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

static Claims winners_of(Claims claims) {
    VEC_SORT(claims, claim_compare);
    size_t n = 0;
    for (size_t i = 0; i < claims.n; i++)
        if (n == 0 || !streq(claims.items[i].name, claims.items[n - 1].name))
            claims.items[n++] = claims.items[i];
    claims.n = n;
    return claims;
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

static LdCacheEntry entry_for(const Run *run, const Directory *directory, const Claim *claim) {
    return (LdCacheEntry){
        .flags = cache_flags_of(run, directory, claim->elf),
        .name = claim->name,
        .path = path_join(run->arena, directory->path, directory->hwcaps ? claim->file : claim->name),
        .hwcaps = directory->hwcaps,
        .isa_level = directory->hwcaps ? isa_level_of(claim->elf) : 0,
        .legacy_hwcaps = directory->hwcaps ? 0 : directory->legacy_hwcaps,
    };
}

static bool needs_link(const Run *run, const Directory *directory, const Claim *claim, const char *path) {
    return !directory->hwcaps && !claim->is_link &&
           !same_file(host_resolve(run->host, path).node, claim->node);
}

/* The survey. */

static const char *prefix_of(Arena *arena, const char *name) {
    const char *extension = strstr(name, ".so");
    return extension && extension[3] ? arena_strndup(arena, name, (size_t)(extension - name) + 3) : name;
}

static bool is_older(const Node *node, const Node *cache) {
    return cache && node->modified < cache->modified && node->changed < cache->changed;
}

/* Whether the cache has entries for the stem, and all of them could be written again as they are. */
static bool has_what_is_cached(const Directory *directory, const Stem *stem) {
    FOR_EACH (entry, stem->old_entries)
        if (!strings_contain(stem->files, entry.name) || entry.hwcaps ||
            entry.legacy_hwcaps != directory->legacy_hwcaps)
            return false;
    return stem->old_entries.n > 0 && !directory->hwcaps;
}

/* To read every library's header would take most of a failing question's time. Where a stem is one file and
 * links to it, none has changed since the cache was written, and no link is gone, ldconfig would only find
 * what it found then. */
static bool is_as_cached(const Run *run, const Directory *directory, const Stem *stem) {
    size_t n_files = 0;
    FOR_EACH (name, stem->files) {
        const Node *entry = host_child(run->host, directory->node, name);
        if (!is_older(entry, run->old->file))
            return false;
        n_files += !S_ISLNK(entry->mode);
    }
    return n_files == 1 && has_what_is_cached(directory, stem);
}

/* The same without a look at the links: in a directory that has not changed, they are as ldconfig left them.
 * `ldconfig -X` leaves even a broken one, so a GPU library's are looked at all the same. */
static bool is_plainly_as_cached(const Run *run, const Directory *directory, const Stem *stem) {
    if (!is_older(directory->node, run->old->file) || stem->non_links.n != 1 ||
        !has_what_is_cached(directory, stem))
        return false;
    const Node *file = host_child(run->host, directory->node, stem->non_links.items[0]);
    size_t n_listed = stem->old_entries.n + 1;
    FOR_EACH (entry, stem->old_entries)
        n_listed -= streq(entry.name, file->name);
    return n_listed == stem->files.n && S_ISREG(file->mode) && is_older(file, run->old->file) &&
           !family_of(stem->prefix);
}

/* Whether each entry is a file, or leads to one through the stem's own links alone. */
static bool is_self_contained(const Run *run, const Directory *directory, const Stem *stem) {
    FOR_EACH (name, stem->files) {
        const Node *entry = host_child(run->host, directory->node, name);
        for (size_t n_links = 0; S_ISLNK(entry->mode); n_links++) {
            if (n_links == stem->files.n || !strings_contain(stem->files, entry->target))
                return false;
            entry = host_child(run->host, directory->node, entry->target);
        }
        if (!S_ISREG(entry->mode))
            return false;
    }
    return true;
}

static bool settle(const Run *run, const Directory *directory, Stem *stem) {
    bool is_plain = is_plainly_as_cached(run, directory, stem);
    if (!is_plain && !is_self_contained(run, directory, stem))
        return false;
    if (is_plain || is_as_cached(run, directory, stem)) {
        stem->entries = stem->old_entries;
        return true;
    }

    Claims claims = {0};
    FOR_EACH (name, stem->files) {
        Library library = library_open_at(run->host, directory->node, name, ELF_HEADERS);
        if (library.error)
            return false;
        add_claim(run, host_child(run->host, directory->node, name), &library, &claims);
    }
    claims = winners_of(claims);
    FOR_EACH (claim, claims) {
        LdCacheEntry entry = entry_for(run, directory, &claim);
        if (!streq(prefix_of(run->arena, claim.name), stem->prefix) ||
            needs_link(run, directory, &claim, entry.path))
            return false;
        VEC_PUSH(run->arena, stem->entries, entry);
    }
    return true;
}

static void add_names_lacking(Arena *arena, Strings *names, LdCache entries, LdCache others) {
    FOR_EACH (entry, entries) {
        bool is_there = false;
        FOR_EACH (other, others)
            is_there |= ld_cache_entry_equals(&entry, &other);
        if (!is_there)
            VEC_PUSH(arena, *names, entry.name);
    }
}

/* In a sorted listing, the names of a stem lie side by side. */
static Stems list_stems(const Run *run, const Directory *directory, Survey *survey) {
    Stems stems = {0};
    Entries entries = host_list(run->host, directory->node);
    FOR_EACH (entry, entries) {
        if (!looks_like_library(run, directory, entry.name)) {
            if (is_legacy_subdirectory(run, directory, entry.name))
                VEC_PUSH(run->arena, survey->unsettled, entry.name);
            continue;
        }
        const char *prefix = prefix_of(run->arena, entry.name);
        if (stems.n == 0 || !streq(VEC_LAST(stems)->prefix, prefix)) {
            VEC_PUSH(run->arena, stems, ARENA_NEW(run->arena, Stem, .prefix = prefix));
            string_map_put(run->arena, &survey->stems, prefix, VEC_LAST(stems));
        }
        VEC_PUSH(run->arena, VEC_LAST(stems)->files, entry.name);
        if (entry.type != DT_LNK)
            VEC_PUSH(run->arena, VEC_LAST(stems)->non_links, entry.name);
    }
    return stems;
}

static Survey *make_survey(const Run *run, const Directory *directory) {
    Arena *arena = run->arena;
    Survey *survey = ARENA_NEW(arena, Survey, 0);
    Stems stems = list_stems(run, directory, survey);
    LdCache old = cache_group(&run->old->by_directory, directory->path);
    FOR_EACH (entry, old) {
        Stem *stem = string_map_get(&survey->stems, prefix_of(arena, entry.name));
        if (stem)
            VEC_PUSH(arena, stem->old_entries, entry);
        else
            VEC_PUSH(arena, survey->stale, entry.name);
    }

    FOR_EACH (stem, stems) {
        stem->is_settled = stem->files.n <= SETTLED_FILES_MAX && settle(run, directory, stem);
        if (!stem->is_settled) {
            stem->entries = (LdCache){0};
            FOR_EACH (name, stem->files)
                VEC_PUSH(arena, survey->unsettled, name);
        }
        if (stem->entries.items != stem->old_entries.items) {
            add_names_lacking(arena, &survey->stale, stem->entries, stem->old_entries);
            add_names_lacking(arena, &survey->stale, stem->old_entries, stem->entries);
        }
    }
    return survey;
}

static const Survey *survey_of(const Run *run, const Directory *directory) {
    Run on_disk = *run;
    on_disk.host = what_if_base(run->host);
    if (host_directory(on_disk.host, directory->path) != directory->node)
        return NULL;

    static const char memo_key;
    StringMap *surveys = host_memo(run->host, &memo_key, sizeof(StringMap));
    const char *key = arena_printf(run->arena, "%s %u %d %d %s", run->glibc->architecture->name,
                                   run->glibc->minor, directory->libc6, !!directory->hwcaps, directory->path);
    Survey *survey = string_map_get(surveys, key);
    if (!survey) {
        survey = make_survey(&on_disk, directory);
        string_map_put(run->arena, surveys, key, survey);
    }
    return survey;
}

/* One run. */

/* The stem of this name, if what the survey says of it still holds. */
static Stem *settled_stem(const Directory *directory, const char *prefix) {
    Stem *stem = directory->survey ? string_map_get(&directory->survey->stems, prefix) : NULL;
    FOR_EACH (reopened, directory->reopened)
        if (reopened == stem)
            return NULL;
    return stem && stem->is_settled ? stem : NULL;
}

/* The entries of a directory that are to be examined. */
typedef struct Agenda {
    StringSet has;
    Strings names;
} Agenda;

static void add_to_agenda(Run *run, Agenda *agenda, const char *name) {
    if (string_set_add(run->arena, &agenda->has, name))
        VEC_PUSH(run->arena, agenda->names, name);
}

static void reopen_stem(Run *run, Directory *directory, const char *name, Agenda *agenda) {
    Stem *stem = settled_stem(directory, prefix_of(run->arena, name));
    if (!stem)
        return;
    VEC_PUSH(run->arena, directory->reopened, stem);
    doubt_entries(run, stem->entries);
    FOR_EACH (file, stem->files)
        add_to_agenda(run, agenda, file);
}

static Agenda agenda_of(Run *run, Directory *directory) {
    Agenda agenda = {0};
    if (!directory->survey) {
        Entries entries = host_list(run->host, directory->node);
        FOR_EACH (entry, entries)
            add_to_agenda(run, &agenda, entry.name);
        return agenda;
    }

    FOR_EACH (name, directory->survey->stale)
        doubt(run, name);
    FOR_EACH (name, directory->survey->unsettled)
        add_to_agenda(run, &agenda, name);
    Nodes edits = what_if_edits(run->host);
    FOR_EACH (edit, edits) {
        if (streq(edit->parent->path, directory->node->path)) {
            add_to_agenda(run, &agenda, edit->name);
            reopen_stem(run, directory, edit->name, &agenda);
        }
    }
    return agenda;
}

static void examine_entry(Run *run, Directory *directory, const char *name, Claims *claims) {
    if (is_legacy_subdirectory(run, directory, name))
        add_directory(run, path_join(run->arena, directory->path, name), NULL, directory->libc6);
    if (!looks_like_library(run, directory, name))
        return;

    const Node *entry = host_child(run->host, directory->node, name);
    Library library = library_open_at(run->host, directory->node, name, ELF_HEADERS);
    if (library.error == EACCES || error_is_unknown(library.error))
        keep_old_entries(run, &directory->granted, directory->path,
                         path_join(run->arena, directory->path, name));
    else if (!library.node && S_ISLNK(entry->mode) && strstr(name, ".so."))
        what_if_remove(run->host, entry);
    add_claim(run, entry, &library, claims);
}

static void scan_directory(Run *run, Directory *directory) {
    if (!host_can_list(run->host, directory->node)) {
        keep_old_entries(run, &directory->granted, directory->path, NULL);
        return;
    }

    directory->survey = survey_of(run, directory);
    Agenda agenda = agenda_of(run, directory);
    Claims claims = {0};
    for (size_t i = 0; i < agenda.names.n; i++) {
        size_t n_before = claims.n;
        examine_entry(run, directory, agenda.names.items[i], &claims);
        if (claims.n > n_before)
            reopen_stem(run, directory, VEC_LAST(claims).name, &agenda);
    }

    claims = winners_of(claims);
    FOR_EACH (claim, claims) {
        LdCacheEntry entry = entry_for(run, directory, &claim);
        /* This fails, as it should, where a regular file has the soname. That file is then what the cache
         * names.
         */
        if (needs_link(run, directory, &claim, entry.path))
            what_if_make_link(run->host, entry.path, claim.file, 0);
        add_entry(run, &directory->granted, entry);
    }
}

/* The new cache. */

static void doubt_unsurveyed_directories(Run *run) {
    StringSet surveyed = {0};
    FOR_EACH (directory, run->directories)
        if (directory->survey)
            string_set_add(run->arena, &surveyed, directory->path);
    FOR_EACH (path, run->old->by_directory.keys)
        if (string_set_add(run->arena, &surveyed, path))
            doubt_entries(run, cache_group(&run->old->by_directory, path));
}

static int descending(uint64_t a, uint64_t b) {
    return (a < b) - (a > b);
}

/* For entries of one name. */
static int entry_compare(const LdCacheEntry *a, const LdCacheEntry *b) {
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
    return 0;
}

/* Among equals, the one that was found first stays first. */
static void insert_named(Arena *arena, LdCache *sorted, LdCache entries, const char *name) {
    FOR_EACH (entry, entries) {
        if (!streq(entry.name, name))
            continue;
        size_t position = sorted->n;
        while (position > 0 && entry_compare(&sorted->items[position - 1], &entry) > 0)
            position--;
        VEC_INSERT(arena, *sorted, position, entry);
    }
}

static LdCache entries_named(const Run *run, const char *name) {
    LdCache sorted = {0};
    const char *prefix = prefix_of(run->arena, name);
    insert_named(run->arena, &sorted, cache_group(&run->kept, name), name);
    FOR_EACH (directory, run->directories) {
        const Stem *stem = settled_stem(directory, prefix);
        insert_named(run->arena, &sorted, stem ? stem->entries : cache_group(&directory->granted, name),
                     name);
    }
    return sorted;
}

void ldconfig_run(Host *host, const Glibc *glibc) {
    Run run = {.host = host, .arena = host_arena(host), .glibc = glibc, .old = cache_on_disk(host, glibc)};
    ConfiguredDirectories configured = ldconfig_directories(host, glibc);
    FOR_EACH (directory, configured)
        add_configured_directory(&run, directory.path, directory.libc6);
    /* A scan may add legacy subdirectories to the end of the list. */
    for (size_t i = 0; i < run.directories.n; i++)
        scan_directory(&run, run.directories.items[i]);

    doubt_unsurveyed_directories(&run);
    FOR_EACH (name, run.old->contested)
        doubt(&run, name);
    CacheChanges changes = {0};
    FOR_EACH (name, run.doubtful)
        VEC_PUSH(run.arena, changes, (CacheChange){name, entries_named(&run, name)});
    cache_rebuild(host, glibc, changes);
}
