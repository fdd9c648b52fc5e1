/* Listing directories, and matching patterns against them. */
#include <dirent.h>
#include <fnmatch.h>

#include "base/path.h"
#include "host/internal.h"

enum {
    DIRECTORY_ENTRIES_MAX = 100000,
    GLOB_MATCHES_MAX = 20000,
};

static int entry_compare(const void *a, const void *b) {
    return strcmp(((const Entry *)a)->name, ((const Entry *)b)->name);
}

static int read_entries(Host *host, const Node *directory, Entries *ret) {
    Tree *tree = host->tree;
    Entries entries = {0};
    int error =
        -DISK_CALL(tree, list, tree_touch(tree, directory), tree->arena, DIRECTORY_ENTRIES_MAX + 1, &entries);
    if (error == EACCES)
        return error;
    if (error)
        return host_note_error(host, directory->path, error);

    if (entries.n > DIRECTORY_ENTRIES_MAX)
        host_add_blind_spot(host, directory->path,
                            arena_printf(tree->arena, "it has more than the %d entries that gpulib lists",
                                         DIRECTORY_ENTRIES_MAX));
    VEC_SORT(entries, entry_compare);
    *ret = entries;
    return 0;
}

int host_list_error(Host *host, const Node *directory) {
    Stored *store = directory->store;
    if (store->closed) {
        host_refuse(host, directory->path);
        return EACCES;
    }
    if (!store->listed && store->on_disk)
        store->list_error = read_entries(host, store->on_disk, &store->entries);
    store->listed = true;
    return store->list_error;
}

bool host_can_list(Host *host, const Node *directory) {
    return host_list_error(host, directory) == 0;
}

Entries host_list(Host *host, const Node *directory) {
    if (!directory || !host_can_list(host, directory))
        return (Entries){0};

    Entries stored = directory->store->entries;
    Strings edited = {0};
    FOR_EACH (edit, host->edits)
        if (streq(edit->parent->path, directory->path))
            strings_add(host_arena(host), &edited, edit->name);
    if (edited.n == 0)
        return stored;

    Entries entries = {0};
    FOR_EACH (entry, stored)
        if (!strings_contain(edited, entry.name))
            VEC_PUSH(host_arena(host), entries, entry);
    FOR_EACH (name, edited) {
        const Node *node = host_child(host, directory, name);
        if (!node->error)
            VEC_PUSH(host_arena(host), entries, (Entry){name, (unsigned char)IFTODT(node->mode)});
    }
    VEC_SORT(entries, entry_compare);
    return entries;
}

Entries entries_starting_with(Entries entries, const char *prefix, size_t length) {
    size_t first = 0;
    for (size_t high = entries.n; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (strncmp(entries.items[middle].name, prefix, length) < 0)
            first = middle + 1;
        else
            high = middle;
    }
    size_t n = 0;
    while (first + n < entries.n && strncmp(entries.items[first + n].name, prefix, length) == 0)
        n++;
    return n > 0 ? (Entries){entries.items + first, n, n} : (Entries){0};
}

static void match_component(Host *host, const char *directory, const char *pattern, Strings *matches) {
    Arena *arena = host_arena(host);
    if (!strpbrk(pattern, "*?[\\")) {
        const char *path = path_join(arena, directory, pattern);
        if (host_entry(host, path))
            VEC_PUSH(arena, *matches, path);
        return;
    }

    Entries entries = entries_starting_with(host_list(host, host_directory(host, directory)), pattern,
                                            strcspn(pattern, "*?[\\"));
    FOR_EACH (entry, entries)
        if (matches->n <= GLOB_MATCHES_MAX && fnmatch(pattern, entry.name, FNM_PERIOD) == 0)
            VEC_PUSH(arena, *matches, path_join(arena, directory, entry.name));
}

Strings host_glob_in(Host *host, const char *directory, const char *pattern) {
    Arena *arena = host_arena(host);
    Strings components = text_words(arena, pattern, "/");
    Strings matches = {0};
    VEC_PUSH(arena, matches, directory);
    FOR_EACH (component, components) {
        Strings parents = matches;
        matches = (Strings){0};
        FOR_EACH (parent, parents)
            match_component(host, parent, component, &matches);
        if (matches.n > GLOB_MATCHES_MAX)
            host_add_blind_spot(host, arena_strdup(arena, directory),
                                arena_printf(arena, "%s matches more than the %d paths that gpulib follows",
                                             pattern, GLOB_MATCHES_MAX));
    }
    return matches;
}

Strings host_glob(Host *host, const char *pattern) {
    return host_glob_in(host, "/", pattern);
}
