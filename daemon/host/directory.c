/* Listing directories, and matching patterns against them. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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

static int read_entries(Disk *disk, const Node *directory, Entries *entries) {
    _cleanup_close_ int fd =
        openat(disk->root_fd, disk_touch(disk, directory), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;
    if (!stream)
        return errno;
    take_fd(&fd);

    for (const struct dirent *entry; entries->n < DIRECTORY_ENTRIES_MAX && (entry = readdir(stream));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            VEC_PUSH(disk->arena, *entries, (Entry){arena_strdup(disk->arena, entry->d_name), entry->d_type});
    closedir(stream);
    VEC_SORT(*entries, entry_compare);
    return 0;
}

bool host_can_list(Host *host, const Node *directory) {
    Stored *store = directory->store;
    if (store->closed) {
        host_refuse(host, directory->path);
        return false;
    }
    if (!store->listed && store->on_disk)
        store->list_error = read_entries(host->disk, store->on_disk, &store->entries);
    store->listed = true;
    return !store->list_error;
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

static void match_component(Host *host, const char *directory, const char *pattern, Strings *matches) {
    Arena *arena = host_arena(host);
    if (!strpbrk(pattern, "*?[\\")) {
        const char *path = path_join(arena, directory, pattern);
        if (host_entry(host, path))
            VEC_PUSH(arena, *matches, path);
        return;
    }

    Entries entries = host_list(host, host_directory(host, directory));
    FOR_EACH (entry, entries)
        if (matches->n < GLOB_MATCHES_MAX && fnmatch(pattern, entry.name, FNM_PERIOD) == 0)
            VEC_PUSH(arena, *matches, path_join(arena, directory, entry.name));
}

Strings host_glob_in(Host *host, const char *directory, const char *pattern) {
    Strings components = text_words(host_arena(host), pattern, "/");
    Strings matches = {0};
    VEC_PUSH(host_arena(host), matches, directory);
    FOR_EACH (component, components) {
        Strings parents = matches;
        matches = (Strings){0};
        FOR_EACH (parent, parents)
            match_component(host, parent, component, &matches);
    }
    return matches;
}

Strings host_glob(Host *host, const char *pattern) {
    return host_glob_in(host, "/", pattern);
}
