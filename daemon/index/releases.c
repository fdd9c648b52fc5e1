#include "index/releases.h"

#include "base/json.h"
#include "base/path.h"
#include "catalog/families.h"
#include "host/text-excerpt.h"
#include "index/conda.h"
#include "index/owners.h"

enum {
    VERSION_BYTES_MAX = 32,
    TOOLKIT_VALUES_MAX = 4096,
    HEAD_BYTES = 16 << 10,
};

/* From the headers of CUDA 13.0, cuDNN 9.19 and NCCL 2.28, checked on 2026-12-26. */
static const struct {
    const char *stem;
    const char *header;
    const char *const *macros;
} headers[] = {
    {"libcudart", "cuda_runtime_api.h", STRINGS("CUDART_VERSION")},
    {"libcudnn", "cudnn_version.h", STRINGS("CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL")},
    {"libnccl", "nccl.h", STRINGS("NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH")},
};

const char *installation_top(Arena *arena, const Node *file) {
    const char *directory = file->parent->path;
    if (matches_any(directory, STRINGS("*/lib/*-linux-gnu*")) &&
        strstr(path_basename(directory), "-linux-gnu"))
        directory = path_dirname(arena, directory);
    if (matches_any(path_basename(directory), STRINGS("lib", "lib64")))
        directory = path_dirname(arena, directory);
    const char *above = path_dirname(arena, directory);
    return streq(path_basename(above), "targets") ? path_dirname(arena, above) : directory;
}

const char *toolkit_version(Host *host, const char *top) {
    Arena *arena = host_arena(host);
    const char *text = host_read_text(host, path_join(arena, top, "version.json"));
    _cleanup_(json_putp) json_object *json =
        text ? json_parse_capped(text, strlen(text), TOOLKIT_VALUES_MAX) : NULL;
    const char *version = json_member_text(json_member(json, "cuda"), "version")
                              ?: host_read_text(host, path_join(arena, top, ".info/version"));
    return version ? arena_printf(arena, "%.*s", VERSION_BYTES_MAX, text_trim(arena, version, BLANKS)) : NULL;
}

const char *version_cut(Arena *arena, const char *version, size_t n_fields) {
    if (!version)
        return NULL;
    Strings fields = text_words(arena, arena_strndup(arena, version, strspn(version, DIGITS ".")), ".");
    fields.n = MIN(fields.n, n_fields);
    return fields.n > 0 ? strings_join(arena, fields, ".") : NULL;
}

static const char *keep_version(Arena *arena, const char *text, const void *data) {
    const char *const *macros = data;
    Strings fields = {0};
    FOR_STRINGS (macro, macros) {
        const char *start = arena_printf(arena, "#define %s ", macro);
        const char *line = strstr(text, start);
        if (!line)
            return "";
        line += strlen(start);
        unsigned number = leading_number(line + strspn(line, " \t"));
        /* A lone macro holds 1000 times the major and 10 times the minor. */
        VEC_PUSH(arena, fields,
                 macros[1] ? arena_printf(arena, "%u", number)
                           : arena_printf(arena, "%u.%u", number / 1000, number % 1000 / 10));
    }
    return strings_join(arena, fields, ".");
}

static const char *version_in_header(Host *host, const char *path, const char *const *macros) {
    const char *version =
        host_text_excerpt(host, path, (TextExcerpt){"version", HEAD_BYTES, keep_version, macros, TEXT_HEAD});
    return is_empty(version) ? NULL : version_cut(host_arena(host), version, SIZE_MAX);
}

static const char *version_by_header(Host *host, const Library *library) {
    Arena *arena = host_arena(host);
    FOR_ROWS (row, headers)
        if (streq(library_stem(arena, library_name(library)), row->stem))
            return version_in_header(
                host,
                arena_printf(arena, "%s/include/%s", installation_top(arena, library->node), row->header),
                row->macros);
    return NULL;
}

/* A header or a package of another major has been left beside it, or has bundled it. */
static const char *if_same_major(const char *version, const char *suffix) {
    return version && suffix && leading_number(version) == leading_number(suffix) ? version : NULL;
}

static const char *version_by_package(Host *host, const Library *library) {
    /* PyTorch 2.4 has an NCCL 2 of its own. */
    return strstr(library->node->path, "-packages/nvidia/") ? package_version_of(host, library->node) : NULL;
}

const char *library_release(Host *host, const Library *library) {
    Arena *arena = host_arena(host);
    const char *suffix = library->node ? library_suffix(arena, library->node->name) : NULL;
    if (!suffix)
        return NULL;
    /* The soname of every CUDA 11 runtime ends in 11.0. */
    bool says_more = strchr(suffix, '.') && !streq(library->node->name, library_name(library));
    return version_cut(arena,
                       says_more ? suffix
                                 : if_same_major(version_by_header(host, library), suffix)
                                       ?: if_same_major(version_by_package(host, library), suffix),
                       3);
}

const char *conda_cuda_release(Host *host, const char *prefix) {
    return conda_record(host, prefix, "cuda-version").version;
}

Strings conda_cuda_users(Host *host, const char *prefix) {
    Arena *arena = host_arena(host);
    CondaRecords packages = conda_records(host, prefix);
    Strings users = {0};
    FOR_EACH (package, packages)
        FOR_EACH (name, package.depends)
            if (conda_is_part_of_cuda(arena, name) && !conda_is_part_of_cuda(arena, package.name))
                strings_add(arena, &users, arena_printf(arena, "%s %s", package.name, package.version));
    return users;
}
