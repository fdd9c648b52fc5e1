#include "ask/coverage.h"

#include "attempt/attempt.h"
#include "base/path.h"
#include "base/string-set.h"
#include "catalog/base-libraries.h"
#include "host/what-if.h"
#include "inquiry/list.h"
#include "loader/ldconfig.h"
#include "loader/program.h"
#include "snapshot/values.h"

/* No release has these names. The search for one reads what the search for any missing library would: the
 * places of other copies, the environment modules, and what the package manager offers. */
#define ABSENT_LIBRARIES STRINGS("libcudart.so.0", "libamdhip64.so.0")
#define COMPILERS STRINGS("nvcc", "hipcc")
#define INTERPRETERS                                                                                         \
    STRINGS("/bin/sh", "/bin/bash", "/usr/bin/python", "/usr/bin/python3", "/usr/bin/python3.[0-9]",         \
            "/usr/bin/python3.[0-9][0-9]", "/usr/local/bin/python3", "/usr/local/bin/python3.[0-9][0-9]")
#define TOOLS STRINGS("nvidia-smi")

enum {
    FURTHER_NAMES_MAX = 128,
};

typedef struct Names {
    Arena *arena;
    Strings all;
    StringSet seen;
} Names;

static void add_name(Names *names, const char *name) {
    if (string_set_add(names->arena, &names->seen, name))
        VEC_PUSH(names->arena, names->all, name);
}

/* A copy that the loader passes over is asked about by its path, since a repair may choose it. */
static void add_libraries(const Inquiry *inquiry, Names *names) {
    ListedLibraries libraries = list_libraries(inquiry, NULL);
    StringSet files = {0};
    FOR_EACH (library, libraries)
        if (library.wins && library.real_path)
            string_set_add(inquiry->arena, &files, library.real_path);
    FOR_EACH (library, libraries) {
        add_name(names, library.name);
        if (library.real_path && string_set_add(inquiry->arena, &files, library.real_path))
            add_name(names, library.path);
    }
}

/* For `why --on`: a script or a virtual environment is copied without its interpreter. */
static void add_interpreters(const Inquiry *inquiry, Names *names) {
    FOR_STRINGS (pattern, INTERPRETERS) {
        Strings paths = host_glob(inquiry->host, pattern);
        FOR_EACH (path, paths) {
            const Node *file = host_resolve(inquiry->host, path).node;
            python_at(inquiry->host, path, inquiry->question.environment, "");
            if (file)
                add_name(names, file->path);
        }
    }
}

Strings names_to_cover(const Inquiry *inquiry) {
    Names names = {inquiry->arena, api_names(inquiry->arena, ALL_APIS)};
    add_libraries(inquiry, &names);
    add_interpreters(inquiry, &names);
    Packages packages = inquiry_python(inquiry) ? inquiry_packages(inquiry) : (Packages){0};
    FOR_EACH (package, packages)
        if (package_uses_gpu(inquiry->host, package) || gpu_build_of(package->name))
            add_name(&names, package->name);
    FOR_STRINGS (name, ABSENT_LIBRARIES)
        add_name(&names, name);
    FOR_STRINGS (name, COMPILERS)
        add_name(&names, name);
    FOR_STRINGS (name, TOOLS) {
        const char *path = program_on_path(inquiry->host, name, inquiry->question.environment);
        if (path)
            add_name(&names, path);
    }
    return names.all;
}

static bool is_like_soname(Arena *arena, const char *name) {
    const char *suffix = library_suffix(arena, name);
    return suffix && !matches_any(suffix, STRINGS("*.*.*")) && is_gpu_library_file(arena, name) &&
           !has_role(name, ROLE_PLUGIN);
}

Strings further_names_to_cover(const Snapshot *snapshot, Strings covered) {
    Arena *arena = snapshot->arena;
    Names names = {arena};
    FOR_EACH (name, covered)
        string_set_add(arena, &names.seen, name);
    FOR_EACH (item, snapshot->items) {
        Entries entries = {0};
        if (item->key.kind == ITEM_LISTING && strstr(item_text(item), ".so."))
            listing_from_text(arena, item_text(item), SIZE_MAX, &entries);
        FOR_EACH (entry, entries)
            if (names.all.n < FURTHER_NAMES_MAX && is_like_soname(arena, entry.name))
                add_name(&names, entry.name);
    }
    return names.all;
}

static void list_directory(Host *host, const char *path) {
    host_list(host, host_directory(host, path));
}

/* A listing shows of every other name that it is absent. */
static void list_searched_directories(const Inquiry *inquiry) {
    Arena *arena = inquiry->arena;
    Strings searched = VEC_CLONE(inquiry_index(inquiry)->directories);
    FOR_EACH (element, inquiry_plain_process(inquiry)->library_path)
        VEC_PUSH(arena, searched, element.directory);
    FOR_EACH (directory, searched) {
        list_directory(inquiry->host, directory);
        FOR_EACH (below, inquiry_glibc(inquiry)->subdirectories)
            list_directory(inquiry->host, path_join(arena, directory, below));
    }

    Strings path = text_words(arena, environment_get(inquiry->question.environment, "PATH") ?: "", ":");
    FOR_EACH (directory, path)
        list_directory(inquiry->host, directory);
}

void cover_surroundings(const Inquiry *inquiry) {
    list_searched_directories(inquiry);
    /* The run path of a program that is brought here may lead anywhere. */
    FOR_STRINGS (directory, STRINGS("/", "/opt", "/usr", "/usr/local"))
        list_directory(inquiry->host, directory);
    /* Most repairs for root end with it. */
    if (!inquiry_ldconfig_glibc(inquiry)->musl)
        ldconfig_run(what_if_new(inquiry->host), inquiry_ldconfig_glibc(inquiry));
    /* With a pattern, the plug-ins are listed too. */
    list_libraries(inquiry, "*");
    FOR_STRINGS (name, base_libraries) {
        Question question = inquiry->question;
        question.name = name;
        question.loading_only = true;
        attempt_run(inquiry_vary(inquiry, question), ELF_SYMBOLS);
    }
}
