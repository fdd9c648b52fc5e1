#include "loader/plugins.h"

#include <limits.h>

#include "base/path.h"
#include "catalog/families.h"
#include "loader/file-strings.h"

enum {
    LOADER_BYTES_MAX = 8 << 20,
    DIRECTORIES_MAX = 256,
    LIBVA_MINOR_MAX = 99,
};

#define DRI_FILES "LIBGL_DRIVERS_PATH", "", "_dri.so", "__driDriverGetExtensions_"

/* Checked on 2026-12-26 against libglvnd at 606f662 (libglxmapping.c), Mesa 22.3.6 and 25.0.7 (loader.c,
 * gbm's backend.c), libva 2.17 and f13ba3b (va.c), libvdpau 1.3 (vdpau_wrapper.c), and Level Zero at d3b3efb.
 */
static const PluginRule rules[PLUGIN_COUNT] = {
    [PLUGIN_GLX] = {API_OPENGL, "__GLX_VENDOR_LIBRARY_NAME", "libGLX_", ".so.0", "__glx_Main",
                    "__GLX_VENDOR_LIBRARY_NAME", .binds_lazily = true},
    [PLUGIN_DRI] = {API_NONE, DRI_FILES, "MESA_LOADER_DRIVER_OVERRIDE", STRINGS("LIBGL_DRIVERS_PATH"),
                    STRINGS("*/dri")},
    [PLUGIN_DRI_FOR_GBM] = {API_NONE, DRI_FILES, "MESA_LOADER_DRIVER_OVERRIDE",
                            STRINGS("GBM_DRIVERS_PATH", "LIBGL_DRIVERS_PATH"), STRINGS("*/dri")},
    [PLUGIN_GBM] = {API_GBM, "GBM_BACKENDS_PATH", "", "_gbm.so", "gbmint_get_backend", NULL,
                    STRINGS("GBM_BACKENDS_PATH"), STRINGS("*/gbm")},
    [PLUGIN_VAAPI] = {API_VAAPI, "LIBVA_DRIVER_NAME", "", "_drv_video.so", "__vaDriverInit_1_",
                      "LIBVA_DRIVER_NAME", STRINGS("LIBVA_DRIVERS_PATH"), STRINGS("*/dri", "*/va/drivers")},
    [PLUGIN_VDPAU] = {API_VDPAU, "VDPAU_DRIVER", "libvdpau_", ".so.1", "vdp_imp_device_create_x11",
                      "VDPAU_DRIVER", STRINGS("VDPAU_DRIVER_PATH"), STRINGS("*/vdpau")},
    [PLUGIN_LEVEL_ZERO] = {API_LEVEL_ZERO, "ZE_ENABLE_ALT_DRIVERS", "libze_", ".so.1",
                           "zeGetGlobalProcAddrTable", "ZE_ENABLE_ALT_DRIVERS", .binds_lazily = true},
    /* From Mesa's pipe_loader_drm.c, and as Debian's PoCL 3.1 and 6.0 were seen to do. */
    [PLUGIN_PIPE] = {API_OPENCL, "GALLIUM_PIPE_SEARCH_DIR", "pipe_", ".so", "driver_descriptor", NULL,
                     STRINGS("GALLIUM_PIPE_SEARCH_DIR"), STRINGS("*/gallium-pipe"), .binds_lazily = true},
    [PLUGIN_POCL] = {API_OPENCL, "libpocl-devices-", "libpocl-devices-", ".so", "init_device_ops",
                     .directories = STRINGS("*/pocl"), .binds_lazily = true, .is_beside = true},
};

const PluginRule *plugin_rule(PluginKind kind) {
    return &rules[kind];
}

PluginKind plugin_kind_of(Arena *arena, const char *file, const char **ret_name) {
    for (PluginKind kind = 0; kind < PLUGIN_PIPE; kind++) {
        const char *rest = starts_with(file, rules[kind].prefix);
        if (rest && ends_with(rest, rules[kind].suffix)) {
            *ret_name = arena_strndup(arena, rest, strlen(rest) - strlen(rules[kind].suffix));
            return kind;
        }
    }
    return PLUGIN_COUNT;
}

const char *plugin_file(Arena *arena, PluginKind kind, const char *name) {
    return arena_printf(arena, "%s%s%s", rules[kind].prefix, name, rules[kind].suffix);
}

const char *loader_variable(Host *host, Environment environment, const char *name) {
    const char *value = environment_get(environment, name);
    if (value)
        host_refuse(host, name);
    return host_refusal(host) ? NULL : value;
}

/* Debian's list has a relative element, in which an escaped $ORIGIN has gone wrong. It never leads anywhere.
 */
static Strings absolute_elements(Arena *arena, const char *list) {
    Strings elements = text_words(arena, list, ":");
    Strings directories = {0};
    FOR_EACH (element, elements)
        if (path_is_absolute(element))
            VEC_PUSH(arena, directories, element);
    return directories;
}

static bool has_element_like(Arena *arena, const char *list, const char *pattern) {
    Strings elements = text_words(arena, list, ":");
    FOR_EACH (element, elements)
        if (matches_any(element, STRINGS(pattern)) && !path_below(element, "/dev"))
            return true;
    return false;
}

/* The list is compiled in, as a text of its own. The patterns have colons between them too. */
static const char *find_directory_list(Arena *arena, Span bytes, const char *patterns) {
    Strings wanted = text_words(arena, patterns, ":");
    for (Span rest = span_after(bytes, "/"); rest.data; rest = span_after(rest, "/")) {
        size_t start = bytes.size - rest.size - 1;
        const char *text = start > 0 && bytes.data[start - 1] < ' ' ? span_string(bytes, start) : NULL;
        if (!text || (unsigned char)text[1] < 'a' || strnlen(text, PATH_MAX) == PATH_MAX ||
            strpbrk(text, "% "))
            continue;
        FOR_EACH (pattern, wanted)
            if (has_element_like(arena, text, pattern))
                return text;
    }
    return NULL;
}

typedef struct PluginLoader {
    bool has_mark;
    const char *directories; /* with colons between them */
} PluginLoader;

static PluginLoader read_loader(Host *host, PluginKind kind, const Library *loader) {
    if (loader->node->size > LOADER_BYTES_MAX)
        return (PluginLoader){false, ""};
    _cleanup_(arena_done) Arena scratch = {0};
    const PluginRule *rule = &rules[kind];
    Strings patterns = {0};
    FOR_STRINGS (pattern, rule->is_beside ? NULL : rule->directories)
        VEC_PUSH(&scratch, patterns, pattern);
    StringSearch searches[] = {
        search_for_text(rule->mark),
        {"directories like", find_directory_list, strings_join(&scratch, patterns, ":")},
    };
    file_search(host, loader->node, WHOLE_FILE, searches, patterns.n > 0 ? 2 : 1);
    return (PluginLoader){searches[0].found, searches[0].found && searches[1].found ? searches[1].found : ""};
}

bool opens_plugins(Host *host, PluginKind kind, const Library *loader) {
    return read_loader(host, kind, loader).has_mark;
}

/* Where the text cannot be found, every build's default: a directory beside the loader. */
static Strings usual_directories(Host *host, PluginKind kind, const Library *loader) {
    Arena *arena = host_arena(host);
    Strings directories = absolute_elements(arena, read_loader(host, kind, loader).directories);
    const char *beside =
        rules[kind].is_beside ? path_dirname(arena, loader->path) : loader->node->parent->path;
    return directories.n > 0
               ? directories
               : strings_of_one(arena, path_join(arena, beside, path_basename(rules[kind].directories[0])));
}

static Strings directories_for(Host *host, PluginKind kind, const Library *loader, Environment environment) {
    Arena *arena = host_arena(host);
    Strings usual = usual_directories(host, kind, loader);
    FOR_STRINGS (variable, rules[kind].path_variables) {
        const char *value = loader_variable(host, environment, variable);
        if (value && kind != PLUGIN_VDPAU)
            return text_words(arena, value, ":");
        /* libvdpau takes one directory, and goes on to its own. */
        if (value) {
            usual = VEC_CLONE(usual);
            VEC_INSERT(arena, usual, 0, value);
        }
    }
    return usual;
}

Strings plugin_paths(Host *host, PluginKind kind, const Library *loader, Environment environment,
                     const char *name) {
    Arena *arena = host_arena(host);
    const char *file = plugin_file(arena, kind, name);
    if (!rules[kind].directories)
        return strings_of_one(arena, file);

    Strings directories = directories_for(host, kind, loader, environment);
    if (directories.n > DIRECTORIES_MAX)
        host_add_blind_spot(host, rules[kind].path_variables[0],
                            "it lists more directories than gpulib tries");
    Strings paths = {0};
    for (size_t i = 0; i < MIN(directories.n, DIRECTORIES_MAX); i++)
        VEC_PUSH(arena, paths,
                 arena_printf(arena, "%s/%s", path_strip_slashes(arena, directories.items[i]), file));
    if (kind == PLUGIN_VDPAU)
        VEC_PUSH(arena, paths, arena_printf(arena, "libvdpau_%s.so", name));
    return paths;
}

/* libva.so.2.1700.0 has VA-API 1.17, and takes a driver that was built for that or an earlier one. */
static const char *va_driver_flaw(Arena *arena, const Library *loader, const ElfFile *plugin) {
    Strings numbers = text_words(arena, library_suffix(arena, loader->node->name) ?: "", ".");
    unsigned own = numbers.n > 1 ? leading_number(numbers.items[1]) / 100 : LIBVA_MINOR_MAX;
    for (unsigned minor = 0; minor <= LIBVA_MINOR_MAX; minor++)
        if (elf_exports(plugin, arena_printf(arena, "%s%u", rules[PLUGIN_VAAPI].entry_point, minor)))
            return minor <= own ? NULL
                                : arena_printf(arena, "is built for VA-API 1.%u, and %s has only 1.%u", minor,
                                               loader->node->path, own);
    return "is no VA-API driver";
}

const char *plugin_flaw(Arena *arena, PluginKind kind, const Library *loader, const ElfFile *plugin,
                        const char *name) {
    if (kind == PLUGIN_VAAPI)
        return va_driver_flaw(arena, loader, plugin);
    bool is_dri = rules[kind].api == API_NONE;
    const char *entry_point = rules[kind].entry_point;
    if (is_dri)
        entry_point = arena_printf(arena, "%s%s", entry_point, text_replace(arena, name, "-", "_"));
    else if (kind == PLUGIN_POCL)
        entry_point = arena_printf(arena, "pocl_%s_%s", name, entry_point);
    if (elf_exports(plugin, entry_point) || (is_dri && elf_exports(plugin, "__driDriverExtensions")))
        return NULL;
    return arena_printf(arena, "lacks %s, by which the loader enters a driver", entry_point);
}
