/* nvcc's rules were checked against 11.8, 12.0, 12.6 and 13.0 on 2026-12-29. It takes the last -ccbin of
 * NVCC_PREPEND_FLAGS, its arguments and NVCC_APPEND_FLAGS; else NVCC_CCBIN; else the gcc in its own directory
 * or on PATH. Which of those variables a release reads shows in its strings. */
#include "toolchain/host-compiler.h"

#include "base/path.h"
#include "loader/file-strings.h"
#include "loader/plugins.h"
#include "loader/program.h"
#include "toolchain/toolkit.h"

enum {
    DIRECTORIES_MAX = 256,
};

static const char *variable(const Inquiry *inquiry, const char *name) {
    const char *value = loader_variable(inquiry->host, inquiry->question.environment, name);
    return is_empty(value) ? NULL : value;
}

static bool reads(Host *host, const char *nvcc, const char *name) {
    const Node *file = part_file(host, nvcc);
    return file && file_mentions(host, file, name);
}

/* The variable from which the builder makes an argument -ccbin, or NULL. */
static const char *builders_variable(Builder builder) {
    if (builder == BUILDER_CMAKE || builder == BUILDER_CMAKE_PACKAGE)
        return "CUDAHOSTCXX";
    return builder == BUILDER_TORCH ? "CC" : NULL;
}

static const char *last_ccbin(Arena *arena, const char *flags) {
    Strings words = text_words(arena, flags ?: "", BLANKS "=\"'");
    for (size_t i = words.n; i > 1; i--)
        if (matches_any(words.items[i - 2], STRINGS("-ccbin", "--compiler-bindir")))
            return words.items[i - 1];
    return NULL;
}

static HostCompiler named_compiler(const Inquiry *inquiry, Builder builder, const char *nvcc) {
    const char *names[] = {"NVCC_APPEND_FLAGS", builders_variable(builder), "NVCC_PREPEND_FLAGS",
                           "NVCC_CCBIN"};
    FOR_ROWS (name, names) {
        const char *value = *name ? variable(inquiry, *name) : NULL;
        if (value && ends_with(*name, "_FLAGS"))
            value = last_ccbin(inquiry->arena, value);
        if (value && (!starts_with(*name, "NVCC_") || reads(inquiry->host, nvcc, *name)))
            return (HostCompiler){value, *name};
    }
    return (HostCompiler){"gcc"};
}

static Strings path_directories(const Inquiry *inquiry) {
    Strings directories = text_words(inquiry->arena, variable(inquiry, "PATH") ?: "/usr/bin", ":");
    directories.n = MIN(directories.n, DIRECTORIES_MAX);
    return directories;
}

/* A link to ccache passes on to the next compiler of its name. */
static const char *locate(const Inquiry *inquiry, const char *name, const char *nvcc) {
    Host *host = inquiry->host;
    Arena *arena = inquiry->arena;
    if (has_slash(name)) {
        name = host_directory(host, name) ? path_join(arena, name, "gcc") : name;
        return host_exists(host, name) ? name : NULL;
    }
    Strings directories = path_directories(inquiry);
    const Node *file = part_file(host, nvcc);
    if (file)
        VEC_INSERT(arena, directories, 0, file->parent->path);
    FOR_EACH (directory, directories) {
        const char *path = path_join(arena, directory, name);
        const Node *node = host_resolve(host, path).node;
        if (node && S_ISREG(node->mode) && !ends_with(node->name, "ccache"))
            return path;
    }
    return NULL;
}

static unsigned major_in_name(const char *name) {
    const char *dash = strrchr(name, '-');
    return dash && is_digit(dash[1]) ? leading_number(dash + 1) : 0;
}

/* The directories, one for each release, in which the gcc of this prefix keeps that program or file. */
static Strings gcc_directories(Host *host, const char *prefix, const char *file) {
    Arena *arena = host_arena(host);
    Strings directories = {0};
    FOR_STRINGS (place, STRINGS("libexec", "lib", "lib64")) {
        Strings paths =
            host_glob_in(host, prefix, arena_printf(arena, "%s/gcc/*-linux*/[0-9]*/%s", place, file));
        FOR_EACH (path, paths)
            VEC_PUSH(arena, directories, path_dirname(arena, path));
    }
    return directories;
}

static bool has_major(Strings directories, unsigned major) {
    FOR_EACH (directory, directories)
        if (leading_number(path_basename(directory)) == major)
            return true;
    return false;
}

/* The one release that is not there under a name of its own, such as gcc-14; or 0. */
static unsigned major_of_default(Host *host, const Node *gcc, Strings directories) {
    unsigned found = 0;
    FOR_EACH (directory, directories) {
        unsigned major = leading_number(path_basename(directory));
        const Node *named =
            host_resolve_at(host, gcc->parent, arena_printf(host_arena(host), "gcc-%u", major)).node;
        if (named && !same_file(named, host_resolve_at(host, gcc->parent, "gcc").node))
            continue;
        if (found && found != major)
            return 0;
        found = major;
    }
    return found;
}

/* Debian has the release in the name. Elsewhere the compiler's own directory tells it. */
static void identify(Host *host, HostCompiler *compiler) {
    const Node *node = host_resolve(host, compiler->path).node;
    const char *prefix = path_dirname(host_arena(host), node->parent->path);
    compiler->is_clang = strstr(node->name, "clang");
    compiler->major = major_in_name(node->name) ?: compiler->is_clang ? major_in_name(prefix) : 0;
    Library file = library_open(host, compiler->path, ELF_HEADERS);
    if (compiler->is_clang || is_script(&file) ||
        !matches_any(node->name, STRINGS("*gcc*", "*g++*", "*c++*", "cc", "*-cc")))
        return;

    Strings for_c = gcc_directories(host, prefix, "cc1");
    compiler->major = compiler->major ?: major_of_default(host, node, for_c);
    compiler->lacks_cxx = has_major(for_c, compiler->major) &&
                          !has_major(gcc_directories(host, prefix, "cc1plus"), compiler->major);
}

static unsigned number_in_host_config(Host *host, const char *nvcc, const char *mark) {
    const char *top = top_of_part(host, nvcc, toolkit_part(API_CUDA, PART_COMPILER));
    const char *path = part_below(host, top, toolkit_part_named("crt/host_config.h"), NULL);
    return path ? leading_number(file_number_after(host, host_resolve(host, path).node, mark) ?: "") : 0;
}

unsigned newest_accepted_gcc(Host *host, const char *nvcc) {
    return number_in_host_config(host, nvcc, "gcc versions later than ");
}

static unsigned newest_accepted_clang(Host *host, const char *nvcc) {
    return MAX(number_in_host_config(host, nvcc, "clang version must be less than "), 1) - 1;
}

static bool waives_limit(const Inquiry *inquiry) {
    FOR_STRINGS (name, STRINGS("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"))
        if (strstr(variable(inquiry, name) ?: "", "-allow-unsupported-compiler"))
            return true;
    return false;
}

/* hipcc's clang takes the C++ headers of the newest gcc that has left its start files here. */
static HostCompiler gcc_behind_clang(Host *host) {
    HostCompiler compiler = {"gcc"};
    Strings directories = gcc_directories(host, "/usr", "crtbegin.o");
    FOR_EACH (directory, directories) {
        if (leading_number(path_basename(directory)) > compiler.major) {
            compiler.major = leading_number(path_basename(directory));
            compiler.path = directory;
        }
    }
    if (!compiler.path)
        return (HostCompiler){0};
    const char *headers = path_join(host_arena(host), "/usr/include/c++", path_basename(compiler.path));
    compiler.lacks_cxx = !host_exists(host, headers) && !host_could_not_see(host, headers) &&
                         !host_exists(host, path_join(host_arena(host), compiler.path, "include/c++")) &&
                         host_glob_in(host, compiler.path, "include/g++-v*").n == 0;
    return compiler;
}

HostCompiler host_compiler_of(const Inquiry *inquiry, const BuildNeed *need, const char *compiler) {
    Host *host = inquiry->host;
    if (need->part->api == API_ROCM)
        return gcc_behind_clang(host);

    HostCompiler found = named_compiler(inquiry, need->builder, compiler);
    /* Such as "ccache gcc". */
    if (strchr(found.wanted, ' ') && !host_exists(host, found.wanted))
        return (HostCompiler){0};
    found.path = locate(inquiry, found.wanted, compiler);
    if (!found.path)
        return host_blind_spots(host).n > 0 ? (HostCompiler){0} : found;
    identify(host, &found);
    if (!waives_limit(inquiry))
        found.limit = (found.is_clang ? newest_accepted_clang : newest_accepted_gcc)(host, compiler);
    return found;
}

bool host_compiler_is_too_new(const HostCompiler *compiler) {
    return compiler->limit && compiler->major > compiler->limit;
}

const char *accepted_host_compiler(const Inquiry *inquiry, const char *nvcc) {
    Host *host = inquiry->host;
    unsigned limit = newest_accepted_gcc(host, nvcc);
    Strings directories = path_directories(inquiry);
    Strings toolsets = host_glob(host, "/opt/rh/*toolset-*/root/usr/bin");
    strings_add(inquiry->arena, &directories, "/usr/bin");
    FOR_EACH (toolset, toolsets)
        VEC_PUSH(inquiry->arena, directories, toolset);

    HostCompiler best = {0};
    FOR_EACH (directory, directories) {
        FOR_STRINGS (pattern, STRINGS("g++", "g++-[0-9]*", "*-conda-linux-gnu-g++")) {
            Strings paths =
                path_is_absolute(directory) ? host_glob_in(host, directory, pattern) : (Strings){0};
            FOR_EACH (path, paths) {
                Resolution resolution = host_resolve(host, path);
                HostCompiler other = {.path = path};
                if (resolution.node && !resolution.exposed)
                    identify(host, &other);
                if (other.major > best.major && (!limit || other.major <= limit) && !other.lacks_cxx &&
                    !other.is_clang)
                    best = other;
            }
        }
    }
    return best.path;
}

Actions actions_to_host_compiler(const Inquiry *inquiry, const BuildNeed *need, const char *nvcc,
                                 const char *path) {
    Arena *arena = inquiry->arena;
    const char *ruling = named_compiler(inquiry, need->builder, nvcc).chosen_by;
    const char *own = builders_variable(need->builder);
    Actions actions = {0};
    bool takes_own = own && (streq_ptr(ruling, own) || streq(own, "CUDAHOSTCXX"));
    if (takes_own && !streq_ptr(ruling, "NVCC_APPEND_FLAGS"))
        VEC_PUSH(arena, actions,
                 (Action){ACTION_SET_VARIABLE, own,
                          .value = streq(own, "CC") ? text_replace(arena, path, "g++", "gcc") : path});
    else if ((!ruling || streq(ruling, "NVCC_CCBIN")) && reads(inquiry->host, nvcc, "NVCC_CCBIN"))
        VEC_PUSH(arena, actions, (Action){ACTION_SET_VARIABLE, "NVCC_CCBIN", .value = path});
    else if (reads(inquiry->host, nvcc, "NVCC_APPEND_FLAGS"))
        VEC_PUSH(arena, actions,
                 (Action){ACTION_APPEND_VARIABLE, "NVCC_APPEND_FLAGS",
                          .value = arena_printf(arena, "-ccbin=%s", path)});
    return actions;
}
