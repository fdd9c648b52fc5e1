#include "index/dpkg.h"

#include <ctype.h>

#include "base/path.h"
#include "base/string-set.h"
#include "catalog/families.h"
#include "catalog/packages.h"
#include "host/text-excerpt.h"
#include "loader/library.h"
#include "loader/processor.h"

enum {
    DATABASE_FILE_BYTES_MAX = 64 << 20,
    /* Of the directory itself. That is some 150 packages, which are read in a few milliseconds. */
    SMALL_DATABASE_BYTES = 16 << 10,
};

const char *dpkg_list_of(Host *host, const char *package, const char *architecture) {
    Arena *arena = host_arena(host);
    const char *plain = arena_printf(arena, DPKG_LISTS "/%s.list", package);
    if (host_entry(host, plain))
        return plain;
    const char *multiarch = arena_printf(arena, DPKG_LISTS "/%s:%s.list", package, architecture);
    return host_entry(host, multiarch) ? multiarch : NULL;
}

/* NVIDIA's packages for /usr/local/cuda-12.2 end in "12-2". NULL for a file elsewhere. */
static const char *toolkit_release(Host *host, const Node *file) {
    const Node *local = host_directory(host, "/usr/local");
    for (; local && file != file->parent; file = file->parent)
        if (same_file(file->parent, local) && starts_with(file->name, "cuda-"))
            return text_replace(host_arena(host), starts_with(file->name, "cuda-"), ".", "-");
    return NULL;
}

static const char *package_stem(Arena *arena, const char *name) {
    char *stem = arena_strdup(arena, library_stem(arena, name));
    for (char *at = stem; *at; at++)
        *at = (char)(*at == '_' ? '-' : tolower((unsigned char)*at));
    return stem;
}

/* These are guesses, and decide only which lists are read first. */
static Strings likely_packages(Arena *arena, const char *soname, const char *file_name, const char *toolkit) {
    const char *stem = package_stem(arena, soname);
    const char *version = library_suffix(arena, soname) ?: "";
    Strings packages = {0};
    FOR_STRINGS (joint, STRINGS("", "-"))
        FOR_STRINGS (ending, STRINGS("", "t64"))
            VEC_PUSH(arena, packages, arena_printf(arena, "%s%s%s%s", stem, joint, version, ending));

    static const Distribution distributions[] = {DISTRIBUTION_DEBIAN, DISTRIBUTION_UBUNTU};
    FOR_ROWS (distribution, distributions) {
        const char *known =
            system_package_for(arena, soname, *distribution, NULL, driver_version_in_name(arena, file_name));
        if (known)
            strings_add(arena, &packages, known);
    }

    const char *component = starts_with(stem, "lib") ?: stem;
    FOR_STRINGS (prefix, toolkit ? STRINGS("lib", "cuda-") : NULL)
        FOR_STRINGS (kind, STRINGS("", "-dev"))
            VEC_PUSH(arena, packages, arena_printf(arena, "%s%s%s-%s", prefix, component, kind, toolkit));
    FOR_STRINGS (package, toolkit ? STRINGS("cuda-driver-dev", "cuda-compat") : NULL)
        VEC_PUSH(arena, packages, arena_printf(arena, "%s-%s", package, toolkit));
    return packages;
}

/* For a file that is damaged or gone, and so does not tell. */
static const char *usual_soname(Arena *arena, const char *name) {
    const char *suffix = library_suffix(arena, name);
    if (!suffix)
        return name;
    unsigned major = driver_version_in_name(arena, name) ? 1 : leading_number(suffix);
    return arena_printf(arena, "%s.so.%u", library_stem(arena, name), major);
}

Strings dpkg_likely_lists(Host *host, const char *name, const Node *file) {
    Strings lists = {0};
    if (!host_directory(host, DPKG_LISTS))
        return lists;

    const ElfFile *elf = file ? library_open(host, file->path, ELF_HEADERS).elf : NULL;
    const Architecture *architecture = elf && elf->architecture ? elf->architecture : host_architecture(host);
    Arena *arena = host_arena(host);
    const char *soname = elf && elf->soname ? elf->soname : usual_soname(arena, name);
    const char *toolkit = file ? toolkit_release(host, file) : NULL;
    Strings packages = likely_packages(arena, soname, name, toolkit);

    FOR_EACH (package, packages) {
        const char *list = has_slash(package) ? NULL : dpkg_list_of(host, package, architecture->debian_name);
        if (list)
            VEC_PUSH(arena, lists, list);
    }
    return lists;
}

static bool lies_below(Host *host, const Node *file, const char *path) {
    const Node *directory = host_directory(host, path);
    return directory && path_below(file->path, directory->path);
}

/* Debian's policy (9.1.2) keeps packages out of /usr/local. NVIDIA's go there all the same. */
static bool is_where_packages_go(Host *host, const Node *file) {
    const char *toolkit = toolkit_release(host, file);
    if (toolkit) {
        Arena *arena = host_arena(host);
        const char *architecture = host_architecture(host)->debian_name;
        return dpkg_list_of(host, arena_printf(arena, "cuda-toolkit-%s-config-common", toolkit),
                            architecture) ||
               dpkg_list_of(host, arena_printf(arena, "cuda-cudart-%s", toolkit), architecture);
    }
    FOR_STRINGS (top, STRINGS("/usr", "/opt", "/lib", "/lib32", "/lib64"))
        if (lies_below(host, file, top))
            return !lies_below(host, file, "/usr/local");
    return false;
}

/* dpkg gives each file the whole second that its archive states (tarobject_set_mtime() in archives.c). So a
 * sound library with a finer time was put there by somebody else, while a damaged one may be dpkg's. */
static bool is_somebody_elses(Host *host, const Node *file) {
    const ElfFile *elf = library_open(host, file->path, ELF_HEADERS).elf;
    return file->modified % 1000000000 != 0 && elf && !elf->defect;
}

bool dpkg_may_own(Host *host, const Node *file) {
    const Node *database = host_directory(host, DPKG_LISTS);
    return database && (database->size <= SMALL_DATABASE_BYTES ||
                        (is_where_packages_go(host, file) && !is_somebody_elses(host, file)));
}

const char *dpkg_full_name(Host *host, const SystemPackage *package) {
    return matches_any(package->architecture, STRINGS("", "all"))
               ? package->name
               : arena_printf(host_arena(host), "%s:%s", package->name, package->architecture);
}

bool dpkg_lists_name(Host *host, const SystemPackage *package, Strings names) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *list = dpkg_list_of(host, package->name, package->architecture);
    const char *lines = NULL, *read_for = NULL;
    for (size_t i = 0; list && i < names.n; i++) {
        /* A snapshot has every list's libraries. */
        const char *wanted = strstr(names.items[i], ".so") ? ".so" : names.items[i];
        if (!streq_ptr(wanted, read_for) &&
            host_read_abridged(host, &scratch, list,
                               excerpt_of_lines_with(&scratch, wanted, DATABASE_FILE_BYTES_MAX), &lines) < 0)
            return false;
        read_for = wanted;
        if (lines && strstr(lines, arena_printf(&scratch, "/%s\n", names.items[i])))
            return true;
    }
    return false;
}

Strings dpkg_journal(Host *host) {
    Strings files = host_glob(host, DPKG_DATABASE "/updates/[0-9]*"), journal = {0};
    FOR_EACH (file, files)
        if (!path_basename(file)[strspn(path_basename(file), DIGITS)])
            VEC_PUSH(host_arena(host), journal, file);
    return journal;
}

static const char *keep_parsed_fields(Arena *arena, const char *text, const void *data) {
    (void)data;
    return dpkg_stanzas_abridge(arena, text, NULL);
}

static int read_stanzas(Host *host, const char *path, SystemPackages *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    const char *text = NULL;
    int r = host_read_abridged(host, &scratch, path,
                               (TextExcerpt){"packages", DATABASE_FILE_BYTES_MAX, keep_parsed_fields}, &text);
    if (r == 0)
        *ret = dpkg_status_parse(host_arena(host), text);
    return r;
}

/* The last stanza of a package counts. */
static SystemPackages latest_stanzas(Arena *arena, SystemPackages stanzas) {
    StringMap positions = {0};
    SystemPackages packages = {0};
    FOR_EACH (stanza, stanzas) {
        const char *key = arena_printf(arena, "%s:%s", stanza.name, stanza.architecture);
        const size_t *position = string_map_get(&positions, key);
        if (position && *position < packages.n) {
            packages.items[*position] = stanza;
            continue;
        }
        string_map_put(arena, &positions, key, ARENA_NEW(arena, size_t, packages.n));
        VEC_PUSH(arena, packages, stanza);
    }
    return packages;
}

int dpkg_read_packages(Host *host, SystemPackages *ret) {
    Arena *arena = host_arena(host);
    SystemPackages packages = {0};
    int r = read_stanzas(host, DPKG_DATABASE "/status", &packages);
    if (r < 0)
        return r;

    Strings journal = dpkg_journal(host);
    FOR_EACH (file, journal) {
        SystemPackages changed = {0};
        r = read_stanzas(host, file, &changed);
        if (r < 0 && r != -ENOENT) /* a dpkg that is running has merged it meanwhile */
            return r;
        FOR_EACH (package, changed)
            VEC_PUSH(arena, packages, package);
    }
    *ret = journal.n > 0 ? latest_stanzas(arena, packages) : packages;
    return 0;
}

Diversions dpkg_diversions(Host *host) {
    static const char path[] = DPKG_DATABASE "/diversions";
    struct {
        bool is_read;
        Diversions diversions;
    } *memo = host_memo(host, path, sizeof(*memo));
    if (!memo->is_read)
        memo->diversions = dpkg_diversions_parse(host_arena(host), host_read_text(host, path) ?: "");
    memo->is_read = true;
    return memo->diversions;
}

const char *dpkg_diverted_path(Host *host, const char *package, const char *path) {
    Diversions diversions = dpkg_diversions(host);
    const char *name = arena_strndup(host_arena(host), package, strcspn(package, ":"));
    FOR_EACH (diversion, diversions)
        if (streq(diversion.path, path) && !streq_ptr(diversion.package, name))
            return diversion.destination;
    return path;
}

void dpkg_apply_diversions(Host *host, const char *list, Strings lines) {
    Arena *arena = host_arena(host);
    const char *name = path_basename(list);
    const char *package = arena_strndup(arena, name, strlen(name) - strlen(".list"));
    for (size_t i = 0; i < lines.n && dpkg_diversions(host).n > 0; i++)
        lines.items[i] = dpkg_diverted_path(host, package, arena_printf(arena, "/%s", lines.items[i])) + 1;
}
