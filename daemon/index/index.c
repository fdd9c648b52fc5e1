#include "index/index.h"

#include <dirent.h>

#include "base/path.h"
#include "base/string-set.h"
#include "catalog/families.h"
#include "catalog/places.h"
#include "loader/ldconfig.h"

enum {
    WALK_DEPTH_MAX = 8,
    WALK_DIRECTORIES_MAX = 5000, /* for each tree */
};

typedef struct Builder {
    Host *host;
    Arena *arena;
    Index index;
    StringSet real_paths;
    StringSet spellings;
    const char *top; /* of the tree that is being walked */
    unsigned walk_budget;
} Builder;

static void add_spelling(Builder *builder, const char *path) {
    if (string_set_add(builder->arena, &builder->spellings, path))
        VEC_PUSH(builder->arena, builder->index.spellings, path);
}

static void add(Builder *builder, const char *path) {
    add_spelling(builder, path);
    const Node *node = host_directory(builder->host, path);
    if (node && string_set_add(builder->arena, &builder->real_paths, node->path)) {
        VEC_PUSH(builder->arena, builder->index.directories, path);
        add_spelling(builder, node->path);
    }
}

static void add_matches(Builder *builder, const char *directory, const char *const *patterns) {
    FOR_STRINGS (pattern, patterns) {
        Strings matches = host_glob_in(builder->host, directory, pattern);
        FOR_EACH (match, matches)
            add(builder, match);
    }
}

/* Links are not followed, except that one such as lib64 counts as another spelling of its directory. */
static void walk(Builder *builder, const char *path, const Node *directory, unsigned depth) {
    if (directory && host_list_error(builder->host, directory) == EACCES)
        strings_add(builder->arena, &builder->index.closed, directory->path);
    Entries entries = host_list(builder->host, directory);
    bool holds_libraries = false;
    FOR_EACH (entry, entries) {
        if (is_library_name(entry.name) && entry.type != DT_DIR)
            holds_libraries = true;
        else if (entry.type == DT_LNK && matches_any(entry.name, STRINGS("lib", "lib32", "lib64")))
            add(builder, path_join(builder->arena, path, entry.name));
    }
    if (holds_libraries)
        add(builder, path);

    FOR_EACH (entry, entries) {
        bool may_be_directory = entry.type == DT_DIR || entry.type == DT_UNKNOWN;
        if (!may_be_directory || depth == WALK_DEPTH_MAX || matches_any(entry.name, barren_directories))
            continue;
        const Node *child = host_child(builder->host, directory, entry.name);
        if (!S_ISDIR(child->mode))
            continue;
        if (builder->walk_budget == 0) {
            strings_add(builder->arena, &builder->index.cut_short, builder->top);
            return;
        }
        builder->walk_budget--;
        walk(builder, path_join(builder->arena, path, entry.name), child, depth + 1);
    }
}

/* A top that is a link, such as /usr/local/cuda, moves with every upgrade. It is walked last, so that a
 * repair names the lasting path. */
static void walk_vendor_trees(Builder *builder, bool links) {
    FOR_STRINGS (pattern, vendor_trees) {
        Strings tops = host_glob(builder->host, pattern);
        FOR_EACH (top, tops) {
            const Node *entry = host_entry(builder->host, top);
            builder->top = top;
            builder->walk_budget = WALK_DIRECTORIES_MAX;
            if (entry && S_ISLNK(entry->mode) == links)
                walk(builder, top, host_directory(builder->host, top), 0);
        }
    }
}

Index index_build(Host *host, const Glibc *glibc, Strings extra) {
    Builder builder = {.host = host, .arena = host_arena(host)};
    ConfiguredDirectories configured = ldconfig_directories(host, glibc);
    FOR_EACH (directory, configured)
        add(&builder, directory.path);
    builder.index.n_configured = builder.index.directories.n;
    add_matches(&builder, "/", library_places);
    for (const GuessedPlace *place = guessed_places; place->top; place++)
        if (!host_is_behind_remote_mount(host, place->top))
            add_matches(&builder, place->top, place->below);

    Strings system_directories = builder.index.directories;
    FOR_EACH (directory, system_directories) {
        const Node *node = host_directory(host, directory);
        if (starts_with(node->path, "/usr/lib") || starts_with(node->path, "/lib"))
            add_matches(&builder, node->path, vendor_subdirectories);
    }
    FOR_EACH (directory, extra)
        add(&builder, directory);
    walk_vendor_trees(&builder, false);
    walk_vendor_trees(&builder, true);
    return builder.index;
}

void index_admit_limits(Arena *arena, const Index *index, UncheckedList *unchecked) {
    FOR_EACH (top, index->cut_short)
        unchecked_add(arena, unchecked, top, "it has more directories than gpulib searches for libraries");
}
