#include "toolchain/toolkit.h"

#include "base/path.h"
#include "catalog/families.h"
#include "host/text-excerpt.h"
#include "index/prefixes.h"
#include "index/releases.h"
#include "inquiry/list.h"
#include "loader/file-strings.h"
#include "loader/plugins.h"
#include "loader/program.h"

#define RUNTIMES STRINGS("libcudart.so.*", "libamdhip64.so.*")
/* In nvcc and ptxas of CUDA 11.8 to 13.0, checked on 2026-12-29. */
#define RELEASE_MARK "Cuda compilation tools, release "
#define DEBIANS_DIRECTORY "lib/nvidia-cuda-toolkit"

enum {
    TOOLKITS_MAX = 32,
    WRAPPER_BYTES_MAX = 4096,
};

static const Api toolkit_apis[] = {API_CUDA, API_ROCM};

const char *part_in(Host *host, const char *directory, const ToolkitPart *part, const char *name) {
    Arena *arena = host_arena(host);
    name = name ?: part->name;
    Strings paths = strchr(name, '*') ? host_glob_in(host, directory, name)
                                      : strings_of_one(arena, path_join(arena, directory, name));
    FOR_EACH (path, paths) {
        const Node *node = host_resolve(host, path).node;
        if (node && S_ISREG(node->mode) && (part->kind > PART_FRONT_END || host_may_execute(host, node)))
            return path;
    }
    return NULL;
}

const char *part_below(Host *host, const char *top, const ToolkitPart *part, const char *name) {
    FOR_STRINGS (pattern, part->directories) {
        Strings directories = host_glob_in(host, top, pattern);
        FOR_EACH (directory, directories) {
            const char *path = part_in(host, directory, part, name);
            if (path)
                return path;
        }
    }
    return NULL;
}

static const char *go_up(Arena *arena, const char *path, const char *by) {
    for (size_t n = text_words(arena, by, "/").n; n > 0; n--)
        path = path_dirname(arena, path);
    return path;
}

const char *top_above(Arena *arena, const char *path, const ToolkitPart *part) {
    const char *directory = go_up(arena, path, part->name);
    const char *place = "*";
    FOR_STRINGS (pattern, part->directories) {
        const char *start = go_up(arena, directory, pattern);
        if (matches_any(path_below(directory, start) ?: "", STRINGS(pattern))) {
            place = pattern;
            break;
        }
    }
    const char *top = go_up(arena, directory, place);
    return streq(path_basename(path_dirname(arena, top)), "targets") ? go_up(arena, top, "targets/*") : top;
}

static const char *keep_wrapped_programs(Arena *arena, const char *script, const void *data) {
    (void)data;
    Strings words = starts_with(script, "#!") ? text_words(arena, script, BLANKS "\"'") : (Strings){0};
    Buffer kept = {0};
    for (size_t i = 1; i < words.n; i++)
        if (streq(words.items[i - 1], "exec") && path_is_absolute(words.items[i]))
            buffer_add(arena, &kept, arena_printf(arena, "#! exec %s\n", words.items[i]));
    return buffer_text(&kept);
}

const Node *part_file(Host *host, const char *path) {
    const Node *node = host_resolve(host, path).node;
    const char *text = node && node->size < WRAPPER_BYTES_MAX
                           ? host_read_abridged_text(host, path, "wrapped programs", keep_wrapped_programs)
                           : NULL;
    Strings words =
        text && starts_with(text, "#!") ? text_words(host_arena(host), text, BLANKS "\"'") : (Strings){0};
    for (size_t i = 1; i < words.n; i++)
        if (streq(words.items[i - 1], "exec") && path_is_absolute(words.items[i]) &&
            streq(path_basename(words.items[i]), node->name))
            return host_resolve(host, words.items[i]).node ?: node;
    return node;
}

const char *top_of_part(Host *host, const char *path, const ToolkitPart *part) {
    Arena *arena = host_arena(host);
    const Node *node = part->kind <= PART_ASSEMBLER ? part_file(host, path) : host_resolve(host, path).node;
    const char *top = top_above(arena, node ? node->path : path, part);
    if (ends_with(top, "/" DEBIANS_DIRECTORY))
        return go_up(arena, top, DEBIANS_DIRECTORY);
    /* The HPC SDK's compilers/bin/nvcc starts the nvcc of a toolkit beside it. */
    const Node *beside = streq(path_basename(top), "compilers")
                             ? host_resolve(host, path_join(arena, top, "../cuda/bin/nvcc")).node
                             : NULL;
    return beside ? path_dirname(arena, beside->parent->path) : top;
}

const char *part_release(Host *host, const char *path, const ToolkitPart *part) {
    Arena *arena = host_arena(host);
    if (part->kind == PART_RUNTIME_COMPILER) {
        Library library = library_open(host, path, ELF_HEADERS);
        return library.elf ? version_cut(arena, library_release(host, &library), 2) : NULL;
    }
    /* A variable may name any program. */
    if (part->kind <= PART_ASSEMBLER && !strstr(path_basename(path), part->name))
        return NULL;
    const char *top = top_of_part(host, path, part);
    const char *package =
        part->api == API_CUDA ? toolkit_part(API_CUDA, PART_ASSEMBLER)->conda_package : NULL;
    const char *declared = version_cut(arena,
                                       toolkit_version(host, top)
                                           ?: package ? conda_record(host, top, package).version
                                                      : NULL,
                                       2);
    if (declared || part->api != API_CUDA)
        return declared;

    /* The mark lies some 20 MB into the file. */
    const char *tool = part->kind <= PART_ASSEMBLER ? path : NULL;
    const char *paths[] = {tool, path_join(arena, top, "bin/nvcc"), path_join(arena, top, "bin/ptxas")};
    FOR_ROWS (candidate, paths) {
        const Node *node = *candidate ? part_file(host, *candidate) : NULL;
        const char *release = node ? file_number_after(host, node, RELEASE_MARK) : NULL;
        if (release)
            return version_cut(arena, release, 2);
    }
    return NULL;
}

static Api api_of_runtime(const char *name) {
    if (has_role(name, ROLE_CUDA_RUNTIME))
        return API_CUDA;
    return starts_with(name, "libamdhip64.so") ? API_ROCM : API_NONE;
}

static void add_toolkit(const Inquiry *inquiry, Toolkits *toolkits, Toolkit toolkit) {
    toolkit.spelling = toolkit.spelling ?: toolkit.top;
    if (toolkits->n < TOOLKITS_MAX)
        VEC_PUSH(inquiry->arena, *toolkits, toolkit);
    else
        host_add_blind_spot(inquiry->host, "further toolkits", "there are more than gpulib examines");
}

static void add_by_runtime(const Inquiry *inquiry, Toolkits *toolkits, Toolkit toolkit) {
    const Library *runtime = &toolkit.runtime;
    if (!runtime->node ||
        (runtime->elf && runtime->elf->machine && runtime->elf->architecture != inquiry->native))
        return;
    /* Where links were copied as files, one runtime is there under three names. */
    FOR_EACH (known, *toolkits)
        if (known.runtime.node && known.runtime.node->parent == runtime->node->parent &&
            streq(library_name(&known.runtime), library_name(runtime)))
            return;
    toolkit.api = api_of_runtime(library_name(runtime)) ?: API_CUDA;
    toolkit.top = toolkit.top ?: installation_top(inquiry->arena, runtime->node);
    add_toolkit(inquiry, toolkits, toolkit);
}

/* Returns whether the prefix has a file that one of the patterns matches, and takes one for each. */
static bool add_runtimes(const Inquiry *inquiry, Toolkits *toolkits, const char *prefix,
                         const char *const *patterns, Toolkit like) {
    Strings directories = python_directories(inquiry->host, prefix, (Strings){0});
    bool any = false;
    FOR_EACH (directory, directories) {
        FOR_STRINGS (pattern, patterns) {
            Strings paths = host_glob_in(inquiry->host, directory, pattern);
            if (paths.n == 0)
                continue;
            like.runtime = library_open(inquiry->host, paths.items[0], ELF_HEADERS);
            add_by_runtime(inquiry, toolkits, like);
            any = true;
        }
    }
    return any;
}

static bool has_parts(Host *host, const char *top, Api api) {
    static const PartKind kinds[] = {PART_COMPILER, PART_ASSEMBLER, PART_DEVICE_LIBRARY, PART_HEADER};
    FOR_ROWS (kind, kinds)
        if (toolkit_part(api, *kind) && part_below(host, top, toolkit_part(api, *kind), NULL))
            return true;
    return false;
}

/* One that is known learns here that it is the default. */
static bool is_known(Host *host, Toolkits toolkits, Api api, const char *top) {
    for (Toolkit *known = toolkits.items; known && known < toolkits.items + toolkits.n; known++) {
        if (known->api != api || host_directory(host, known->top) != host_directory(host, top))
            continue;
        if (matches_any(top, STRINGS("/usr/local/cuda", "/opt/cuda", "/opt/rocm")))
            known->spelling = top;
        return true;
    }
    return false;
}

static void add_by_parts(const Inquiry *inquiry, Toolkits *toolkits, const char *top, Toolkit like) {
    const Node *directory = host_directory(inquiry->host, top);
    FOR_ROWS (api, toolkit_apis) {
        if (!directory || is_known(inquiry->host, *toolkits, *api, top) ||
            !has_parts(inquiry->host, top, *api))
            continue;
        like.api = *api;
        like.top = like.origin == ORIGIN_CONDA ? top : directory->path;
        like.spelling = top;
        add_toolkit(inquiry, toolkits, like);
    }
}

static void add_matches(const Inquiry *inquiry, Toolkits *toolkits, Strings tops, Toolkit like) {
    FOR_EACH (top, tops)
        add_by_parts(inquiry, toolkits, top, like);
}

/* Conda splits the toolkit, and a package that has the runtime built in brings only the libraries. */
static void add_from_conda(const Inquiry *inquiry, Toolkits *toolkits, const char *prefix) {
    Toolkit like = {.origin = ORIGIN_CONDA, .top = prefix};
    bool found = add_runtimes(inquiry, toolkits, prefix, RUNTIMES, like);
    FOR_STRINGS (pattern, STRINGS("libcublas.so.*", "libcufft.so.*", "libcusparse.so.*", "libcurand.so.*"))
        found = found || add_runtimes(inquiry, toolkits, prefix, STRINGS(pattern), like);
    add_by_parts(inquiry, toolkits, prefix, like);
}

/* NULL unless it names an absolute path. */
static const char *named_top(const Inquiry *inquiry, const char *variable) {
    const char *value = environment_get(inquiry->question.environment, variable);
    return value && path_is_absolute(value)
               ? loader_variable(inquiry->host, inquiry->question.environment, variable)
               : NULL;
}

static void add_named(const Inquiry *inquiry, Toolkits *toolkits, const char *top) {
    if (!top)
        return;
    add_runtimes(inquiry, toolkits, top, RUNTIMES, (Toolkit){.is_spare = true});
    add_by_parts(inquiry, toolkits, top, (Toolkit){.is_spare = true});
}

static void add_from_caller(const Inquiry *inquiry, Toolkits *toolkits) {
    Host *host = inquiry->host;
    FOR_STRINGS (variable, toolkit_variables)
        add_named(inquiry, toolkits, named_top(inquiry, variable));
    if (host_refusal(host))
        return;
    FOR_ROWS (api, toolkit_apis) {
        const ToolkitPart *compiler = toolkit_part(*api, PART_COMPILER);
        const char *path = program_on_path(host, compiler->name, inquiry->question.environment);
        if (path)
            add_by_parts(inquiry, toolkits, top_of_part(host, path, compiler), (Toolkit){.is_spare = true});
    }
    const char *sdk = named_top(inquiry, "NVHPC_ROOT");
    if (sdk)
        add_matches(inquiry, toolkits, host_glob_in(host, sdk, "cuda/[0-9]*"), (Toolkit){.is_spare = true});
}

Toolkits toolkits_of(const Inquiry *inquiry) {
    Host *host = inquiry->host;
    const Python *python = inquiry->question.python;
    Toolkits toolkits = {0};
    if (python && python->kind == PYTHON_CONDA)
        add_from_conda(inquiry, &toolkits, python->prefix);

    ListedLibraries libraries = list_host_libraries(inquiry);
    FOR_EACH (library, libraries)
        if (api_of_runtime(library.name) != API_NONE)
            add_by_runtime(inquiry, &toolkits,
                           (Toolkit){.runtime = library_open(host, library.path, ELF_HEADERS),
                                     .is_spare = !library.wins});
    FOR_STRINGS (pattern, toolkit_places)
        add_matches(inquiry, &toolkits, host_glob(host, pattern), (Toolkit){.is_spare = true});
    add_from_caller(inquiry, &toolkits);

    Strings sites = python ? python->sites : (Strings){0};
    FOR_EACH (site, sites)
        FOR_STRINGS (pattern, toolkit_wheel_places)
            add_matches(inquiry, &toolkits, host_glob_in(host, site, pattern),
                        (Toolkit){.origin = ORIGIN_WHEELS, .is_spare = true});
    return toolkits;
}

Toolkits toolkits_in_modules(const Inquiry *inquiry) {
    Arena *arena = inquiry->arena;
    EnvironmentModules modules = inquiry_modules(inquiry);
    Toolkits toolkits = {0};
    FOR_EACH (module, modules) {
        /* Applications' modules name a toolkit too, and bring much else with it. */
        if (!strcasestr(module.name, "cuda/") && !strcasestr(module.name, "cudatoolkit") &&
            !strcasestr(module.name, "rocm/") && !strcasestr(module.name, "nvhpc"))
            continue;
        Toolkit like = {.origin = ORIGIN_MODULE, .is_spare = true, .module = module.name};
        add_matches(inquiry, &toolkits, module.file.prefixes, like);
        Strings directories = module_directories(arena, &module);
        FOR_EACH (directory, directories)
            add_by_parts(inquiry, &toolkits, path_dirname(arena, directory), like);
    }
    return toolkits;
}

const char *toolkit_runtime_version(Host *host, const Toolkit *toolkit) {
    Arena *arena = host_arena(host);
    const Library *runtime = &toolkit->runtime;
    if (api_of_runtime(library_name(runtime)) == API_NONE)
        return toolkit->origin == ORIGIN_CONDA ? conda_cuda_release(host, toolkit->top) : NULL;

    const char *major = version_cut(arena, library_suffix(arena, runtime->node->name), 1);
    const char *declared = toolkit_version(host, toolkit->top);
    if (declared && (!major || leading_number(declared) == leading_number(major)))
        return version_cut(arena, declared, 3);
    return version_cut(arena, library_release(host, runtime), 2) ?: major;
}
