#include "host/what-if.h"

#include <errno.h>

#include "base/path.h"
#include "host/internal.h"

/* No real file system has device number 0, so made-up files never equal real ones. */
enum {
    MADE_UP_DEVICE = 0,
};

Host *what_if_new(const Host *base) {
    return host_copy(base);
}

Host *what_if_base(const Host *host) {
    Host *base = arena_copy(host_arena(host), host, sizeof(Host));
    base->edits = (Nodes){0};
    return base;
}

/* Puts a copy of `like` at the path. NULL if its directory does not exist. */
static Node *place(Host *host, const char *path, const Node *like) {
    Arena *arena = host_arena(host);
    const Node *directory = host_directory(host, path_dirname(arena, path));
    if (!directory)
        return NULL;

    Node *node = arena_copy(arena, like, sizeof(Node));
    node->parent = directory;
    node->path = path_join(arena, directory->path, path_basename(path));
    node->name = path_basename(node->path);
    VEC_PUSH(arena, host->edits, node);
    return node;
}

static Node *make_up(Host *host, const char *path, mode_t mode, uid_t owner) {
    Node *node = place(host, path, &(Node){.mode = mode, .uid = owner, .device = MADE_UP_DEVICE});
    if (node) {
        node->inode = (uintptr_t)node;
        node->store = arena_alloc(host_arena(host), 1, sizeof(Stored));
    }
    return node;
}

bool what_if_make_directory(Host *host, const char *path, uid_t owner) {
    path = path_strip_slashes(host_arena(host), path);
    if (host_entry(host, path))
        return host_directory(host, path);
    return what_if_make_directory(host, path_dirname(host_arena(host), path), owner) &&
           make_up(host, path, S_IFDIR | 0755, owner);
}

bool what_if_make_link(Host *host, const char *path, const char *target, uid_t owner) {
    const Node *existing = host_entry(host, path);
    Node *link = existing && !S_ISLNK(existing->mode) ? NULL : make_up(host, path, S_IFLNK | 0777, owner);
    if (link)
        link->target = target;
    return link;
}

bool what_if_write_file(Host *host, const char *path, Span content, uid_t owner) {
    Node *file = host_directory(host, path) ? NULL : make_up(host, path, S_IFREG | 0644, owner);
    if (file) {
        file->size = content.size;
        file->store->content = content.data ? content : span_of_text("");
    }
    return file;
}

bool what_if_unpack(Host *host, const char *path, Member member, uid_t owner) {
    Stored *store = host_directory(host, path) ? NULL : host_unpack_member(host, &member);
    Node *file = store ? make_up(host, path, S_IFREG | 0644, owner) : NULL;
    if (file) {
        file->size = member.size;
        file->store = store;
    }
    return file;
}

void what_if_remove(Host *host, const Node *node) {
    place(host, node->path, &(Node){.error = ENOENT});
}

bool what_if_move(Host *host, const char *from, const char *to) {
    const Node *node = host_entry(host, from);
    if (!node || host_entry(host, to) || !place(host, to, node))
        return false;
    what_if_remove(host, node);
    return true;
}

bool what_if_copy(Host *host, const char *from, const char *to, uid_t owner) {
    const Node *original = host_resolve(host, from).node;
    if (!original || !S_ISREG(original->mode) || host_entry(host, to))
        return false;
    Node *copy = make_up(host, to, original->mode & (S_IFMT | 0755), owner);
    if (copy) {
        copy->size = original->size;
        copy->store = original->store;
    }
    return copy;
}

bool what_if_add_mode(Host *host, const char *path, mode_t bits) {
    const Node *node = host_resolve(host, path).node;
    Node *changed = node ? place(host, node->path, node) : NULL;
    if (changed)
        changed->mode |= bits;
    return changed;
}

Nodes what_if_edits(const Host *host) {
    return (Nodes){host->edits.items, host->edits.n, host->edits.n};
}

Strings what_if_edited_names(const Host *host) {
    Strings names = {0};
    FOR_EACH (edit, host->edits)
        VEC_PUSH(host_arena(host), names, edit->name);
    return names;
}

bool what_if_is_copy(const Node *node) {
    return node->device == MADE_UP_DEVICE;
}

const char *host_unused_path(Host *host, const char *before, const char *after) {
    const char *path = arena_printf(host_arena(host), "%s%s", before, after);
    for (unsigned n = 2; host_entry(host, path); n++)
        path = arena_printf(host_arena(host), "%s-%u%s", before, n, after);
    return path;
}
