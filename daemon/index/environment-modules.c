#include "index/environment-modules.h"

#include "base/path.h"
#include "base/string-set.h"
#include "host/text-excerpt.h"

enum {
    FILES_MAX = 50000,
    NAME_DEPTH_MAX = 4,
    FILE_BYTES_MAX = 256 << 10,
    /* They often lie on a slow network file system, and the rest of the answer should not be lost over them.
     */
    MILLISECONDS_MAX = 4000,
};

typedef struct Tree {
    const char *path;
    Strings above; /* the modules that open it up */
} Tree;

typedef struct Scanner {
    Host *host;
    Arena *arena;
    Environment environment;
    Strings loaded;
    VEC(Tree) trees;
    StringSet tree_paths;
    EnvironmentModules modules;
    size_t n_files;
} Scanner;

static Strings with(Arena *arena, Strings strings, const char *text) {
    strings.capacity = strings.n;
    VEC_PUSH(arena, strings, text);
    return strings;
}

static void add_tree(Scanner *scanner, const char *path, Strings above) {
    const Node *directory = host_directory(scanner->host, path);
    if (directory && string_set_add(scanner->arena, &scanner->tree_paths, directory->path))
        VEC_PUSH(scanner->arena, scanner->trees, (Tree){path, above});
}

static Strings kept(Arena *arena, Strings strings) {
    Strings copy = {0};
    FOR_EACH (text, strings)
        VEC_PUSH(arena, copy, arena_strdup(arena, text));
    return copy;
}

static const char *keep_if_tcl(Arena *arena, const char *text, const void *data) {
    (void)arena;
    (void)data;
    return starts_with(text, TCL_MARK) ? text : "";
}

static bool starts_like_tcl(Host *host, const Node *node) {
    return !is_empty(host_text_excerpt(
        host, node->path, (TextExcerpt){"tcl mark", strlen(TCL_MARK), keep_if_tcl, .part = TEXT_HEAD}));
}

static void read_module(Scanner *scanner, const Tree *tree, const Node *node, const char *file) {
    Arena *arena = scanner->arena;
    const char *path = path_join(arena, tree->path, file);
    _cleanup_(arena_done) Arena scratch = {0};
    bool is_lua = ends_with(file, ".lua");
    /* A manual or an archive among the modulefiles is no blind spot, however large, and stays out of a
     * snapshot. */
    if (!is_lua && (node->size > FILE_BYTES_MAX || host_is_snapshot(scanner->host)) &&
        !starts_like_tcl(scanner->host, node))
        return;
    const char *text = NULL;
    int r = host_read_abridged(scanner->host, &scratch, path,
                               (TextExcerpt){"modulefile", FILE_BYTES_MAX, abridge_modulefile, path}, &text);
    if (r < 0 || !(is_lua || starts_with(text, TCL_MARK)))
        return;

    EnvironmentModule module = {arena_strndup(arena, file, strlen(file) - (is_lua ? strlen(".lua") : 0)),
                                .above = tree->above, .path = arena_strdup(arena, path)};
    Modulefile parsed = modulefile_parse(&scratch, text, path, module.name, scanner->environment);
    module.file = (Modulefile){.prepended = kept(arena, parsed.prepended),
                               .appended = kept(arena, parsed.appended),
                               .prerequisites = kept(arena, parsed.prerequisites),
                               .conflicts = kept(arena, parsed.conflicts),
                               .prefixes = kept(arena, parsed.prefixes),
                               .has_unknown_path = parsed.has_unknown_path};
    module.loaded = strings_contain(scanner->loaded, module.name);
    FOR_EACH (below, parsed.module_paths)
        add_tree(scanner, arena_strdup(arena, below), with(arena, module.above, module.name));
    VEC_PUSH(arena, scanner->modules, module);
}

/* Why no more can be read, or NULL. */
static const char *reason_to_stop(const Scanner *scanner) {
    if (scanner->n_files >= FILES_MAX)
        return "it has more modulefiles than gpulib reads, and one of the rest may have the library";
    return host_is_out_of_time(scanner->host)
               ? "its modulefiles took too long to read, and one of the rest may have the library"
               : NULL;
}

static void walk(Scanner *scanner, const Tree *tree, const Node *directory, const char *below,
                 unsigned depth) {
    Host *host = scanner->host;
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries) {
        const char *reason = reason_to_stop(scanner);
        if (reason) {
            host_add_blind_spot(host, tree->path, reason);
            return;
        }
        scanner->n_files++;
        if (matches_any(entry.name, STRINGS(".*", "-*", "default", "default.lua")) ||
            ends_with(entry.name, "~"))
            continue;

        const char *file = path_join(scanner->arena, below, entry.name);
        const Node *node = host_resolve_at(host, directory, entry.name).node;
        if (node && !S_ISDIR(node->mode))
            read_module(scanner, tree, node, file);
        else if (node && depth < NAME_DEPTH_MAX)
            walk(scanner, tree, node, file, depth + 1);
        else if (node)
            host_add_blind_spot(host, tree->path, "it has directories deeper than gpulib seeks modulefiles");
    }
}

static int module_compare(const void *first, const void *second) {
    const EnvironmentModule *a = first;
    const EnvironmentModule *b = second;
    return a->above.n != b->above.n ? (int)a->above.n - (int)b->above.n : version_compare(b->name, a->name);
}

EnvironmentModules environment_modules(Host *host, Environment environment) {
    Scanner scanner = {host_with_time_limit(host, MILLISECONDS_MAX), host_arena(host), environment};
    Strings paths = text_words(scanner.arena, environment_get(environment, "MODULEPATH") ?: "", ":");
    if (paths.n > 0)
        host_refuse(host, "MODULEPATH");
    if (host_refusal(host))
        return scanner.modules;

    scanner.loaded = text_words(scanner.arena, environment_get(environment, "LOADEDMODULES") ?: "", ":");
    FOR_EACH (path, paths)
        add_tree(&scanner, path, (Strings){0});
    for (size_t i = 0; i < scanner.trees.n; i++) {
        Tree tree = scanner.trees.items[i];
        walk(&scanner, &tree, host_directory(host, tree.path), "", 0);
    }
    VEC_SORT(scanner.modules, module_compare);
    return scanner.modules;
}

Strings module_directories(Arena *arena, const EnvironmentModule *module) {
    Strings all = module->file.prepended;
    FOR_EACH (directory, module->file.appended)
        all = with(arena, all, directory);
    return all;
}

Strings module_homes(Arena *arena, const EnvironmentModule *module) {
    Strings directories = {0};
    FOR_EACH (prefix, module->file.prefixes)
        FOR_STRINGS (name, STRINGS("lib64", "lib"))
            strings_add(arena, &directories, path_join(arena, prefix, name));
    return directories;
}

bool module_leads_to(Host *host, const EnvironmentModule *module, const char *directory) {
    Strings own = module_directories(host_arena(host), module);
    FOR_EACH (path, own)
        if (same_file(host_directory(host, path), host_directory(host, directory)))
            return true;
    return false;
}
