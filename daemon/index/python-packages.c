#include "index/python-packages.h"

#include <limits.h>

#include "base/json.h"
#include "base/path.h"
#include "base/string-set.h"
#include "catalog/cuda.h"
#include "catalog/families.h"
#include "host/text-excerpt.h"
#include "loader/library.h"

#define NOT_IMPORTED STRINGS("*.libs/*", "*/test/*", "*/tests/*", "*/stubs/*")

enum {
    RECORD_BYTES_MAX = 32 << 20,
    METADATA_BYTES_MAX = 1 << 20,
    PACKAGES_MAX = 4096,
};

static void read_record(Host *host, Package *package) {
    static const char key;
    Arena *arena = host_arena(host);
    StringMap *known = host_memo(host, &key, sizeof(StringMap));
    RecordedFiles *files = string_map_get(known, package->info);
    if (files) {
        package->files = VEC_CLONE(*files);
        return;
    }

    _cleanup_(arena_done) Arena scratch = {0};
    const char *text = NULL;
    if (host_read_abridged(host, &scratch, path_join(arena, package->info, "RECORD"),
                           excerpt_of_lines_with(&scratch, ".so", RECORD_BYTES_MAX), &text) < 0)
        return;
    RecordedFiles recorded = record_parse(&scratch, text);
    FOR_EACH (file, recorded)
        VEC_PUSH(arena, package->files,
                 (RecordedFile){path_fold(arena, path_join(arena, package->site, file.path)), file.size});
    string_map_put(arena, known, package->info, arena_copy(arena, &package->files, sizeof(package->files)));
}

/* A distribution's own packages have no list of files. */
static void search_directories(Host *host, Package *package, const char *base) {
    Arena *arena = host_arena(host);
    const char *listed = host_read_text(host, path_join(arena, package->info, "top_level.txt"));
    Strings tops = text_words(arena, listed ? listed : text_replace(arena, package->name, "-", "_"), BLANKS);
    FOR_EACH (top, tops) {
        FOR_STRINGS (pattern, strpbrk(top, "/*?[\\") ? NULL : STRINGS("%s/*.so", "%s/lib/*.so*", "%s.*so")) {
            Strings paths = host_glob_in(host, base, text_replace(arena, pattern, "%s", top));
            FOR_EACH (path, paths)
                VEC_PUSH(arena, package->files, (RecordedFile){path});
        }
    }
}

static json_object *read_direct_url(Host *host, const Package *package) {
    const char *text = host_read_text(host, path_join(host_arena(host), package->info, "direct_url.json"));
    return text && strlen(text) < PATH_MAX ? json_parse(text, strlen(text)) : NULL;
}

PackageOrigin package_origin(Host *host, const Package *package) {
    _cleanup_(json_putp) json_object *origin = read_direct_url(host, package);
    const char *address = json_member_text(origin, "url");
    bool is_archive =
        address && json_member(origin, "archive_info") && matches_any(address, STRINGS("[a-z]*://*"));
    return (PackageOrigin){address, is_archive ? arena_strdup(host_arena(host), address) : NULL};
}

/* `pip install -e` leaves the files in the project. */
static void search_project(Host *host, Package *package) {
    Arena *arena = host_arena(host);
    _cleanup_(json_putp) json_object *origin = read_direct_url(host, package);
    const char *project = starts_with(json_member_text(origin, "url") ?: "", "file://");
    package->is_editable = project && json_member_is_true(json_member(origin, "dir_info"), "editable");
    FOR_STRINGS (below, package->is_editable ? STRINGS("", "/src", "/python") : NULL)
        search_directories(host, package,
                           arena_printf(arena, "%s%s", text_replace(arena, project, "%20", " "), below));
}

static Strings records_beside(Host *host, const Package *package, const char *name, const char *version) {
    return host_glob_in(host, package->site,
                        arena_printf(host_arena(host), "../../../conda-meta/%s-%s-*.json", name, version));
}

const char *conda_build_of(Host *host, const Package *package, const char *name) {
    Strings records = records_beside(host, package, name, "[0-9]*");
    return records.n > 0 ? text_replace(host_arena(host), strrchr(VEC_LAST(records), '-') + 1, ".json", "")
                         : NULL;
}

/* An egg does not say who installed it. */
static const char *installer_of(Host *host, const Package *package) {
    Arena *arena = host_arena(host);
    if (package->files.n == 0 && !gpu_build_of(package->name) && !package->facts->names)
        return "";
    const char *text = host_read_text(host, path_join(arena, package->info, "INSTALLER"));
    /* A package that was copied out of a conda environment still says where it came from. */
    if (text && starts_with(text, "conda") &&
        !host_directory(host, path_join(arena, package->site, "../../../conda-meta")))
        return "";
    if (text)
        return text_trim(arena, text, BLANKS);
    const char *release = arena_strndup(arena, package->version, strcspn(package->version, "+"));
    return records_beside(host, package, conda_name_of(package->name), release).n > 0 ? "conda" : "";
}

/* The directory is NAME-VERSION.dist-info, and the name in it has no dash. */
Package *package_read(Host *host, const char *site, const char *directory) {
    Arena *arena = host_arena(host);
    Strings parts = text_split(
        arena, arena_strndup(arena, directory, (size_t)(strrchr(directory, '.') - directory)), "-");
    Package *package = ARENA_NEW(arena, Package, package_normal_name(arena, parts.items[0]),
                                 parts.n > 1 ? parts.items[1] : "", site, path_join(arena, site, directory));
    package->facts = package_facts(package->name);
    if (host_exists(host, path_join(arena, package->info, "RECORD")))
        read_record(host, package);
    else
        search_directories(host, package, site);
    if (package->files.n == 0)
        search_project(host, package);
    /* `setup.py develop` leaves its record in the project, which a .pth file names. */
    package->is_editable |=
        ends_with(directory, ".egg-info") && parts.n == 1 && !ends_with(site, "-packages");
    package->installer = installer_of(host, package);
    return package;
}

/* An older release may have left its directory behind. */
static int newest_first(const void *a, const void *b) {
    return version_compare(*(const char *const *)b, *(const char *const *)a);
}

Packages packages_of(Host *host, const Python *python) {
    VEC(Package *) found = {0};
    FOR_EACH (site, python->sites) {
        Entries entries = host_list(host, host_directory(host, site));
        Strings names = {0};
        FOR_EACH (entry, entries)
            if (matches_any(entry.name, STRINGS("[!~]*.dist-info", "[!~]*.egg-info")))
                VEC_PUSH(host_arena(host), names, entry.name);
        VEC_SORT(names, newest_first);
        FOR_EACH (name, names)
            if (found.n < PACKAGES_MAX)
                VEC_PUSH(host_arena(host), found, package_read(host, site, name));
            else
                host_add_blind_spot(host, site, "it has more packages than gpulib reads");
    }

    Packages packages = {0};
    for (size_t i = 0; i < found.n; i++) {
        size_t first = 0;
        while (!streq(found.items[first]->name, found.items[i]->name))
            first++;
        if (first == i)
            VEC_INSERT(host_arena(host), packages, 0, found.items[i]);
        else if (!found.items[first]->hidden && found.items[first]->site != found.items[i]->site)
            found.items[first]->hidden = found.items[i];
    }
    return packages;
}

const Package *package_named(Packages packages, const char *name) {
    FOR_EACH (package, packages)
        if (streq(package->name, name))
            return package;
    return NULL;
}

const Package *package_with_file(Host *host, Packages packages, const char *path) {
    const Node *node = host_resolve(host, path).node;
    FOR_EACH (package, packages)
        FOR_EACH (file, package->files)
            if (streq(path_basename(file.path), path_basename(path)) &&
                (node ? same_file(node, host_resolve(host, file.path).node) : streq(file.path, path)))
                return package;
    return NULL;
}

static const char *keep_parsed_fields(Arena *arena, const char *text, const void *data) {
    (void)data;
    Buffer kept = {0};
    FOR_STRINGS (field, STRINGS("Name", "Version", "Provides-Extra", "Requires-Dist")) {
        Strings values = metadata_values(arena, text, field);
        FOR_EACH (value, values)
            buffer_add(arena, &kept, arena_printf(arena, "%s: %s\n", field, value));
    }
    return buffer_text(&kept);
}

static const char *metadata_text(Host *host, const Package *package) {
    Arena *arena = host_arena(host);
    const char *text = "";
    host_read_abridged(host, arena, path_join(arena, package->info, "METADATA"),
                       (TextExcerpt){"package", METADATA_BYTES_MAX, keep_parsed_fields}, &text);
    return text;
}

Strings package_metadata(Host *host, const Package *package, const char *field) {
    return metadata_values(host_arena(host), metadata_text(host, package), field);
}

Requirements package_requirements(Host *host, const Package *package) {
    return requirements_parse(host_arena(host), metadata_text(host, package));
}

Requirements package_extras(Host *host, const Package *package) {
    return extras_parse(host_arena(host), metadata_text(host, package));
}

static const char *framework_linked_by(const ElfFile *elf) {
    for (size_t i = 0; elf && i < elf->needs.n; i++)
        if (framework_with_library(elf->needs.items[i].name))
            return framework_with_library(elf->needs.items[i].name);
    return NULL;
}

const char *framework_linked_by_file(Host *host, const char *path) {
    return framework_linked_by(sound_headers(host, path));
}

const char *package_pin_on(Host *host, const Package *package, const char *name) {
    Requirements requirements = package ? package_requirements(host, package) : (Requirements){0};
    FOR_EACH (requirement, requirements)
        if (streq(requirement.name, name))
            return requirement.pinned;
    return NULL;
}

bool package_has_file_like(const Package *package, const char *const *names) {
    FOR_EACH (file, package->files)
        if (matches_any(path_basename(file.path), names))
            return true;
    return false;
}

/* One whose libraries cannot be found, as in a build tree, is as good as unknown. */
static const Package *framework_named(Packages packages, const char *name) {
    FOR_EACH (package, packages)
        if (name && package->facts->libraries && !package->is_editable && package->files.n > 0 &&
            package->facts == package_facts(name))
            return package;
    return NULL;
}

const Package *framework_of(Host *host, Packages packages, const Package *package, const char *library) {
    if (package && package->facts->libraries)
        return package;
    const char *name = framework_linked_by(sound_headers(host, library));
    if (name || !package)
        return framework_named(packages, name);

    /* What requires PyTorch imports it before its own libraries. */
    Requirements requirements = package_requirements(host, package);
    FOR_EACH (requirement, requirements)
        if (streq(requirement.name, "torch"))
            return framework_named(packages, "torch");
    return framework_named(packages, package->facts->framework);
}

/* Programs of every kind link a loader for drawing. auditwheel adds a hash to the names that it bundles. */
bool library_is_for_computing(const char *name) {
    return (family_of(name) &&
            !matches_any(name, STRINGS("lib*GL*", "libgbm*", "libdrm*", "libva*", "libvdpau*"))) ||
           matches_any(name, STRINGS("libcudart-*", "libcudnn-*", "libcublas-*", "libtorch_cuda.so*",
                                     "libtorch_hip.so*", "libtorch_xpu.so*"));
}

static bool has_gpu_code(Host *host, const char *path) {
    const ElfFile *elf = sound_headers(host, path);
    for (size_t i = 0; elf && i < elf->needs.n; i++)
        if (library_is_for_computing(elf->needs.items[i].name))
            return true;
    return library_is_for_computing(path_basename(path));
}

bool package_has_gpu_code(Host *host, const Package *package) {
    FOR_EACH (file, package->files)
        if (has_gpu_code(host, file.path) ||
            matches_any(path_basename(file.path), STRINGS("libggml-cuda*", "libggml-hip*", "libggml-sycl*")))
            return true;
    return false;
}

static Strings listed_entries(Host *host, const Package *package) {
    Arena *arena = host_arena(host);
    Strings entries = {0};
    FOR_STRINGS (pattern, package->facts->entries) {
        Strings paths = host_glob_in(host, package->site, pattern);
        FOR_EACH (file, package->files)
            if (matches_any(path_below(file.path, package->site) ?: "", STRINGS(pattern)))
                strings_add(arena, &paths, file.path);
        FOR_EACH (path, paths)
            strings_add(arena, &entries, path);
    }
    return entries;
}

/* A library that another of the package needs is loaded through that one, and may rely on its run path. */
static void add_outermost(Host *host, const Package *package, const char *path, Strings *visited,
                          Strings *entries) {
    if (!strings_add(host_arena(host), visited, path))
        return;
    bool is_needed = false;
    FOR_EACH (file, package->files) {
        if (streq(file.path, path) || !elf_needs(sound_headers(host, file.path), path_basename(path)))
            continue;
        is_needed = true;
        add_outermost(host, package, file.path, visited, entries);
    }
    if (!is_needed && !matches_any(path, NOT_IMPORTED) && !family_of(path_basename(path)))
        VEC_PUSH(host_arena(host), *entries, path);
}

Strings package_entries(Host *host, const Package *package) {
    Strings entries = listed_entries(host, package);
    if (entries.n > 0 || is_library_wheel(package->name))
        return entries;

    Strings visited = {0};
    FOR_EACH (file, package->files)
        if (has_gpu_code(host, file.path) || framework_linked_by(sound_headers(host, file.path)))
            add_outermost(host, package, file.path, &visited, &entries);
    return entries;
}

Strings package_modules(Host *host, const Package *package) {
    Strings modules = {0};
    FOR_EACH (file, package->files)
        if (!starts_with(path_basename(file.path), "lib") && !matches_any(file.path, NOT_IMPORTED))
            VEC_PUSH(host_arena(host), modules, file.path);
    return modules;
}

bool package_uses_gpu(Host *host, const Package *package) {
    return package_entries(host, package).n > 0 ||
           (!package->facts->libraries && libraries_opened_by(package->name, package->version));
}

const char *package_cuda_release(Host *host, const Package *package) {
    Arena *arena = host_arena(host);
    if (streq(package->name, "torch"))
        return assigned_value(
            arena, host_read_text(host, path_join(arena, package->site, "torch/version.py")) ?: "", "cuda");
    unsigned major = cuda_major_in_name(package->name);
    FOR_EACH (file, package->files) {
        const ElfFile *elf = sound_headers(host, file.path);
        for (size_t i = 0; elf && !major && i < elf->needs.n; i++) {
            CudaMajors majors = cuda_majors_of(elf->needs.items[i].name);
            major = majors.oldest == majors.newest ? majors.oldest : 0;
        }
    }
    return major ? arena_printf(arena, "%u", major) : NULL;
}
