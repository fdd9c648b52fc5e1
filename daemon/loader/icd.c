#include "loader/icd.h"

#include <errno.h>
#include <strings.h>

#include "base/path.h"
#include "catalog/families.h"
#include "loader/file-strings.h"
#include "loader/plugins.h"

#define VULKAN_DRIVERS "vulkan/icd.d"
#define LAST_OLD_VULKAN "1.3.239" /* the newest that is known to be; 1.4.309 is not */
/* A function of check_icds_recursively.diff in conda-forge's ocl-icd 2.3.4, whose debug messages hold its
 * name. The package ocl-icd-system relies on it. Checked on 2026-12-29. */
#define CONDAS_PATCH "_file_is_dir"

enum {
    LOADER_BYTES_MAX = 8 << 20,
    MANIFEST_BYTES_MAX = 1 << 20,
    MANIFESTS_MAX = 256,
};

static const struct {
    Api api;
    const char *mark; /* a string that this loader holds; the first that matches counts */
    IcdLoader loader;
} marks[] = {
    {API_OPENCL, "OPENCL_VENDOR_PATH", {.kind = LOADER_OCL_ICD, OPENCL_VENDORS, true}},
    {API_OPENCL, "OCL_ICD_ENABLE_TRACE", {.kind = LOADER_KHRONOS, OPENCL_VENDORS, false}},
    {API_OPENCL, OPENCL_VENDORS, {.kind = LOADER_NVIDIA, OPENCL_VENDORS, false}},
    {API_VULKAN, "VK_ICD_FILENAMES", {.kind = LOADER_VULKAN, "/etc/vulkan/icd.d", true}},
    {API_EGL, "__EGL_VENDOR_LIBRARY_DIRS", {.kind = LOADER_GLVND, "/etc/glvnd/egl_vendor.d", true}},
};

/* conda writes the environment's prefix into the file, in front of the usual directory. */
static const char *find_path_ending(Arena *arena, Span bytes, const char *ending) {
    Span rest = span_after(bytes, ending);
    if (!rest.data)
        return NULL;
    size_t end = bytes.size - rest.size;
    size_t start = end;
    while (start > 0 && bytes.data[start - 1] >= ' ')
        start--;
    return bytes.data[start] == '/' ? arena_strndup(arena, (const char *)bytes.data + start, end - start)
                                    : ending;
}

/* A larger file is no loader, but a vendor's whole implementation. */
static IcdLoader identify_by_content(Host *host, Api api, const Node *file) {
    if (file->size > LOADER_BYTES_MAX)
        return (IcdLoader){.api = api};
    StringSearch searches[ARRAY_SIZE(marks) + 2];
    size_t n = 0;
    FOR_ROWS (row, marks)
        if (row->api == api)
            searches[n++] = search_for_text(row->mark);
    const StringSearch *vendors = &searches[n];
    const StringSearch *patch = &searches[n + 1];
    if (api == API_OPENCL) {
        searches[n++] = (StringSearch){"path ending in", find_path_ending, OPENCL_VENDORS};
        searches[n++] = search_for_text(CONDAS_PATCH);
    }
    file_search(host, file, WHOLE_FILE, searches, n);

    n = 0;
    FOR_ROWS (row, marks) {
        if (row->api != api || !searches[n++].found)
            continue;
        IcdLoader loader = row->loader;
        loader.api = api;
        if (api == API_OPENCL && vendors->found && path_is_absolute(vendors->found))
            loader.directory = vendors->found;
        loader.reads_subdirectories = loader.kind == LOADER_OCL_ICD && patch->found;
        return loader;
    }
    return (IcdLoader){.api = api};
}

IcdLoader icd_loader_identify(Host *host, Api api, const Library *library) {
    if (api != API_OPENCL && api != API_VULKAN && api != API_EGL)
        return (IcdLoader){.api = api};
    IcdLoader loader = identify_by_content(host, api, library->node);
    const char *version = library_suffix(host_arena(host), library->node->name);
    loader.old_vulkan = loader.kind == LOADER_VULKAN && version && strchr(version, '.') &&
                        version_compare(version, LAST_OLD_VULKAN) <= 0;
    return loader;
}

typedef struct Finder {
    Host *host;
    Arena *arena;
    const IcdLoader *loader;
    Environment environment;
    const char *layers; /* their directory below each of XDG's, if we look for layers */
    Registrations found;
    Nodes subdirectories; /* that have been entered */
} Finder;

static const char *variable(Finder *finder, const char *name) {
    return loader_variable(finder->host, finder->environment, name);
}

/* A relative path with a slash starts at the manifest. */
static const char *as_opened(const Finder *finder, const char *file, const char *library) {
    if (!library || !has_slash(library) || path_is_absolute(library))
        return library;
    const char *beside = finder->loader->api == API_EGL ? host_resolve(finder->host, file).node->path : file;
    return path_join(finder->arena, path_dirname(finder->arena, beside), library);
}

static Layers parse_layers(const Finder *finder, const char *file, Span bytes) {
    Layers layers = layer_manifest_parse(finder->arena, bytes, !finder->loader->old_vulkan);
    for (size_t i = 0; i < layers.n; i++)
        layers.items[i].library = as_opened(finder, file, layers.items[i].library);
    return layers;
}

static Manifest parse(const Finder *finder, const char *file, Span bytes) {
    const IcdLoader *loader = finder->loader;
    if (loader->api == API_OPENCL)
        return icd_file_parse(finder->arena, bytes, loader->kind == LOADER_OCL_ICD);

    Manifest manifest =
        json_manifest_parse(finder->arena, bytes, loader->api == API_VULKAN, !loader->old_vulkan);
    manifest.library = as_opened(finder, file, manifest.library);
    return manifest;
}

/* A driver that is named in its manifest's place need not be read to the end, and a snapshot keeps none. */
static int read_manifest(Host *host, const char *path, Span *ret) {
    const Node *node = host_resolve(host, path).node;
    bool looks_first = node && (node->size > MANIFEST_BYTES_MAX || host_is_snapshot(host));
    const ElfFile *elf = looks_first ? library_open(host, path, ELF_HEADERS).elf : NULL;
    int r = elf && !elf->defect ? 0 : host_read(host, path, MANIFEST_BYTES_MAX, ret);
    if (r == 0 && ((elf && !elf->defect) || span_starts_with(*ret, ELFMAG)))
        *ret = span_of_text(ELFMAG);
    return r;
}

static void add_file(Finder *finder, const char *file) {
    if (finder->found.n >= MANIFESTS_MAX) {
        host_add_blind_spot(finder->host, path_dirname(finder->arena, file),
                            "it holds more manifests than gpulib reads");
        return;
    }
    Span bytes = {0};
    Registration registration = {file, -read_manifest(finder->host, file, &bytes)};
    if (!registration.error && finder->layers) {
        registration.layers = parse_layers(finder, file, bytes);
        registration.manifest = json_manifest_syntax(finder->arena, bytes, !finder->loader->old_vulkan);
    } else if (!registration.error) {
        registration.manifest = parse(finder, file, bytes);
    }
    VEC_PUSH(finder->arena, finder->found, registration);
}

static void add_library(Finder *finder, const char *library) {
    VEC_PUSH(finder->arena, finder->found, (Registration){.manifest.library = library});
}

static bool enter_subdirectory(Finder *finder, const char *path) {
    const Node *directory = finder->loader->reads_subdirectories ? host_directory(finder->host, path) : NULL;
    if (!directory)
        return false;
    FOR_EACH (entered, finder->subdirectories)
        if (same_file(entered, directory))
            return false;
    if (finder->subdirectories.n >= MANIFESTS_MAX) {
        host_add_blind_spot(finder->host, finder->subdirectories.items[0]->parent->path,
                            "it holds more directories than gpulib reads");
        return false;
    }
    VEC_PUSH(finder->arena, finder->subdirectories, directory);
    return true;
}

static void add_directory(Finder *finder, const char *path) {
    Resolution resolution = host_resolve(finder->host, path);
    const Node *directory = host_directory(finder->host, path);
    int error = directory ? host_list_error(finder->host, directory) : resolution.error;
    /* Somebody else's home in a stale variable is not where drivers are. */
    bool may_hold_drivers = resolution.root_only && !path_below(path, "/root");
    if (error == EACCES || error == ECLOSED_TO_US ? may_hold_drivers : error_is_unknown(error))
        VEC_PUSH(finder->arena, finder->found, (Registration){path, error});

    Entries entries = host_list(finder->host, directory);
    FOR_EACH (entry, entries) {
        const char *below = path_join(finder->arena, path, entry.name);
        if (ends_with(entry.name, finder->loader->api == API_OPENCL ? ".icd" : ".json"))
            add_file(finder, below);
        else if (enter_subdirectory(finder, below))
            add_directory(finder, below);
    }
}

/* Each element of a list, with `below` appended, is a directory. Where `files` allows it, libglvnd takes it
 * for a file, and Vulkan's loader goes by the name's ending. */
static void add_list(Finder *finder, const char *list, const char *below, bool files) {
    Strings elements = text_words(finder->arena, list ? list : "", ":");
    FOR_EACH (element, elements) {
        if (files && (finder->loader->api == API_EGL || ends_with(element, ".json")))
            add_file(finder, element);
        else
            add_directory(finder, below ? path_join(finder->arena, element, below) : element);
    }
}

static void find_for_ocl_icd(Finder *finder) {
    const char *chosen = variable(finder, "OCL_ICD_VENDORS");
    const char *directory = variable(finder, "OPENCL_VENDOR_PATH");
    if (is_empty(directory))
        directory = finder->loader->directory;

    if (is_empty(chosen) || host_directory(finder->host, chosen))
        add_directory(finder, is_empty(chosen) ? directory : chosen);
    else if (!ends_with(chosen, ".icd"))
        add_library(finder, chosen);
    else if (!has_slash(chosen) && host_exists(finder->host, path_join(finder->arena, directory, chosen)))
        add_file(finder, path_join(finder->arena, directory, chosen));
    else
        add_file(finder, chosen);
}

static void find_for_khronos(Finder *finder) {
    const char *extra = variable(finder, "OCL_ICD_FILENAMES");
    Strings libraries = text_words(finder->arena, extra ? extra : "", ":");
    FOR_EACH (library, libraries)
        add_library(finder, library);

    const char *chosen = variable(finder, "OCL_ICD_VENDORS");
    if (!chosen)
        add_directory(finder, finder->loader->directory);
    else if (*chosen && (finder->loader->kind != LOADER_NVIDIA || ends_with(chosen, "/")))
        add_directory(finder, chosen);
}

static void add_xdg(Finder *finder, const char *name, const char *fallback) {
    const char *list = variable(finder, name);
    if (is_empty(list) && starts_with(fallback, "~/")) {
        const char *home = variable(finder, "HOME");
        fallback = home ? path_join(finder->arena, home, fallback + 2) : "";
    }
    add_list(finder, is_empty(list) ? fallback : list, finder->layers ?: VULKAN_DRIVERS, false);
}

static void add_usual_for_vulkan(Finder *finder) {
    add_xdg(finder, "XDG_CONFIG_HOME", "~/.config");
    add_xdg(finder, "XDG_CONFIG_DIRS", "/etc/xdg");
    add_list(finder, "/etc", finder->layers ?: VULKAN_DRIVERS, false);
    add_xdg(finder, "XDG_DATA_HOME", "~/.local/share");
    add_xdg(finder, "XDG_DATA_DIRS", "/usr/local/share:/usr/share");
}

/* As determine_filter_type() of the Vulkan loader 1.4.309: a star counts only at either end. */
static bool filter_matches(Arena *arena, const char *pattern, const char *name) {
    if (matches_any(pattern, STRINGS("\\*", "\\*\\*", "~all~")))
        return true;
    bool open_start = *pattern == '*';
    bool open_end = ends_with(pattern, "*");
    size_t length = strlen(pattern) - open_start - open_end;
    if (length > strlen(name))
        return false;
    const char *text = arena_strndup(arena, pattern + open_start, length);
    if (open_start)
        return open_end ? strcasestr(name, text) != NULL
                        : strcasecmp(name + strlen(name) - length, text) == 0;
    return strncasecmp(name, text, open_end ? length : strlen(name)) == 0;
}

bool vulkan_filter_names(Arena *arena, const char *patterns, const char *name) {
    Strings list = text_words(arena, patterns ? patterns : "", ",");
    FOR_EACH (pattern, list)
        if (filter_matches(arena, pattern, name))
            return true;
    return false;
}

static void filter_for_vulkan(Finder *finder) {
    const char *selected = environment_get(finder->environment, "VK_LOADER_DRIVERS_SELECT");
    const char *disabled = environment_get(finder->environment, "VK_LOADER_DRIVERS_DISABLE");
    Registrations all = finder->found;
    finder->found = (Registrations){0};
    FOR_EACH (registration, all)
        if (is_empty(selected)
                ? !vulkan_filter_names(finder->arena, disabled, path_basename(registration.file))
                : vulkan_filter_names(finder->arena, selected, path_basename(registration.file)))
            VEC_PUSH(finder->arena, finder->found, registration);
}

static void find_for_vulkan(Finder *finder) {
    const char *only = variable(finder, "VK_DRIVER_FILES") ?: variable(finder, "VK_ICD_FILENAMES");
    add_list(finder, only ? only : variable(finder, "VK_ADD_DRIVER_FILES"), NULL, true);
    if (!only)
        add_usual_for_vulkan(finder);
    filter_for_vulkan(finder);
}

static void find_for_glvnd(Finder *finder) {
    const char *files = variable(finder, "__EGL_VENDOR_LIBRARY_FILENAMES");
    const char *directories = variable(finder, "__EGL_VENDOR_LIBRARY_DIRS");
    if (files)
        add_list(finder, files, NULL, true);
    else
        add_list(finder, directories ? directories : "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d",
                 NULL, false);
}

Registrations icd_registrations(Host *host, const IcdLoader *loader, Environment environment) {
    static void (*const finders[])(Finder *) = {
        [LOADER_OCL_ICD] = find_for_ocl_icd, [LOADER_KHRONOS] = find_for_khronos,
        [LOADER_NVIDIA] = find_for_khronos,  [LOADER_VULKAN] = find_for_vulkan,
        [LOADER_GLVND] = find_for_glvnd,
    };
    Finder finder = {host, host_arena(host), loader, environment};
    if (finders[loader->kind])
        finders[loader->kind](&finder);
    return finder.found;
}

Registrations layer_registrations(Host *host, const IcdLoader *loader, Environment environment,
                                  bool implicit) {
    Finder finder = {host, host_arena(host), loader, environment,
                     implicit ? "vulkan/implicit_layer.d" : "vulkan/explicit_layer.d"};
    bool has_variables = !implicit || !loader->old_vulkan;
    const char *only =
        has_variables ? variable(&finder, implicit ? "VK_IMPLICIT_LAYER_PATH" : "VK_LAYER_PATH") : NULL;
    if (has_variables)
        add_list(&finder,
                 only ?: variable(&finder, implicit ? "VK_ADD_IMPLICIT_LAYER_PATH" : "VK_ADD_LAYER_PATH"),
                 NULL, true);
    if (!only)
        add_usual_for_vulkan(&finder);
    return finder.found;
}
