#include "loader/glibc.h"

#include "base/path.h"
#include "formats/ld-so.h"
#include "loader/musl.h"

enum {
    LD_SO_BYTES_MAX = 8 << 20,
    TYPICAL_MINOR = 36,
};

static Strings list_subdirectories(Arena *arena, const Glibc *glibc) {
    Strings subdirectories = {0};
    FOR_EACH (name, glibc->processor.hwcaps)
        if (glibc->minor >= GLIBC_HAS_HWCAPS_DIRECTORIES)
            VEC_PUSH(arena, subdirectories, path_join(arena, "glibc-hwcaps", name));
    if (glibc->minor >= GLIBC_DROPS_LEGACY_DIRECTORIES)
        return subdirectories;

    /* Every subset of the components, counted down in binary with the outermost as the highest bit. */
    Strings legacy = glibc->processor.legacy;
    for (size_t subset = ((size_t)1 << legacy.n) - 1; subset > 0; subset--) {
        const char *path = "";
        for (size_t i = 0; i < legacy.n; i++)
            if (subset >> (legacy.n - 1 - i) & 1)
                path = path_join(arena, path, legacy.items[i]);
        strings_add(arena, &subdirectories, path);
    }
    return subdirectories;
}

static Span make_facts(Arena *arena, Reader *file, void *data) {
    (void)data;
    _cleanup_(arena_done) Arena scratch = {0};
    size_t size = MIN(file->size, LD_SO_BYTES_MAX);
    LdSoFacts facts = ld_so_parse(&scratch, reader_read(file, 0, arena_alloc(&scratch, size + 1, 1), size));
    return span_of_text(ld_so_to_text(arena, &facts));
}

static LdSoFacts read_facts(Host *host, const char *interpreter) {
    /* One read serves its facts and its symbols, so that an error leaves both unknown. */
    if (!host_is_snapshot(host))
        host_read(host, interpreter, LD_SO_BYTES_MAX, &(Span){0});
    const Node *file = host_resolve(host, interpreter).node;
    if (file && file->size > LD_SO_BYTES_MAX) {
        host_add_blind_spot(host, file->path, blind_spot_reason(host_arena(host), EFBIG));
        return (LdSoFacts){0};
    }
    return ld_so_from_text(host_arena(host),
                           host_excerpt_text(host, file, (Excerpt){"ld.so", make_facts}) ?: "");
}

static bool is_recognised(const LdSoFacts *facts) {
    return facts->minor > 0 && facts->default_directories.n > 0;
}

const Glibc *glibc_at(Host *host, const char *interpreter, const Architecture *architecture) {
    Arena *arena = host_arena(host);
    if (is_musl_interpreter(interpreter))
        return ARENA_NEW(arena, Glibc, architecture, library_open(host, interpreter, ELF_SYMBOLS),
                         .musl = true, .recognised = true,
                         .default_directories = musl_system_directories(host, interpreter));
    LdSoFacts facts = read_facts(host, interpreter);
    Glibc *glibc = ARENA_NEW(arena, Glibc, .architecture = architecture, .recognised = is_recognised(&facts));
    glibc->file = library_open(host, interpreter, ELF_SYMBOLS);

    if (!glibc->recognised)
        facts = read_facts(host, architecture->interpreter);
    if (!is_recognised(&facts)) {
        facts = (LdSoFacts){.minor = TYPICAL_MINOR, .lib = "lib"};
        facts.default_directories = text_words(arena, "/lib64 /usr/lib64 /lib /usr/lib", " ");
    }
    glibc->minor = facts.minor;
    glibc->debian = facts.banner && (strstr(facts.banner, "Debian") || strstr(facts.banner, "Ubuntu"));
    glibc->default_directories = facts.default_directories;
    glibc->lib = facts.lib;
    glibc->cache_path = facts.cache_path ? facts.cache_path : "/etc/ld.so.cache";
    glibc->processor = processor_for(host, architecture);
    glibc->subdirectories = list_subdirectories(arena, glibc);
    return glibc;
}

const Glibc *glibc_for(Host *host, const Architecture *architecture) {
    const Glibc *standard = glibc_at(host, architecture->interpreter, architecture);
    if (standard->recognised)
        return standard;

    /* Alpine, NixOS and Guix keep the loader at no standard path, but the shell names it. */
    const ElfFile *shell = library_open(host, "/bin/sh", ELF_HEADERS).elf;
    if (shell && shell->interpreter && shell->architecture == architecture &&
        host_exists(host, shell->interpreter))
        return glibc_at(host, shell->interpreter, architecture);

    /* A sysroot may have no shell, and no links from /lib and /lib64 into /usr. */
    Strings paths = host_glob(host, "/lib/ld-musl-*.so.1");
    VEC_INSERT(host_arena(host), paths, 0,
               arena_printf(host_arena(host), "/usr%s", architecture->interpreter));
    FOR_EACH (path, paths) {
        const ElfFile *elf = standard->file.node ? NULL : library_open(host, path, ELF_HEADERS).elf;
        if (elf && elf->architecture == architecture)
            return glibc_at(host, path, architecture);
    }
    return standard;
}

bool glibc_is_below_default_directory(const Glibc *glibc, const char *path) {
    FOR_EACH (directory, glibc->default_directories)
        if (path_below(path, directory))
            return true;
    return false;
}

static bool takes_flags(const Glibc *glibc, int32_t flags) {
    int32_t own = glibc->architecture->cache_flags;
    return flags == own || (own == CACHE_FLAG_LIBC6 && flags == CACHE_FLAG_ELF);
}

/* 0 if the processor cannot use it; otherwise, the higher the better. */
static size_t hwcaps_rank(const Glibc *glibc, const LdCacheEntry *entry) {
    Strings supported = glibc->processor.hwcaps;
    if (glibc->minor < GLIBC_HAS_HWCAPS_DIRECTORIES || entry->isa_level > glibc->processor.isa_level)
        return 0;
    for (size_t i = 0; i < supported.n; i++)
        if (streq(supported.items[i], entry->hwcaps))
            return supported.n - i;
    return 0;
}

static bool takes_legacy_bits(const Glibc *glibc, uint64_t bits) {
    FOR_EACH (name, glibc->processor.legacy)
        if (glibc->minor < GLIBC_DROPS_LEGACY_DIRECTORIES)
            bits &= ~legacy_hwcap_bit(glibc->architecture, name);
    return bits == 0;
}

const LdCacheEntry *glibc_choose_entry(const Glibc *glibc, LdCache named) {
    const LdCacheEntry *best = NULL;
    size_t best_rank = 0;

    for (size_t i = 0; i < named.n; i++) {
        const LdCacheEntry *entry = &named.items[i];
        if (!takes_flags(glibc, entry->flags))
            continue;
        if (!entry->hwcaps && (best || takes_legacy_bits(glibc, entry->legacy_hwcaps)))
            return best ? best : entry;
        if (entry->hwcaps && hwcaps_rank(glibc, entry) > best_rank) {
            best = entry;
            best_rank = hwcaps_rank(glibc, entry);
        }
    }
    return best;
}
