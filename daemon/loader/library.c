#include "loader/library.h"

#include "base/path.h"
#include "host/what-if.h"

typedef struct Parsed {
    const ElfFile *elf;
    bool noexec;
} Parsed;

static int parse_once(Host *host, const Node *node, ElfDepth depth, const Parsed **ret) {
    void **memo = node_memo(node);
    const Parsed *known = *memo;
    if (!known || known->elf->depth < depth) {
        OpenFile file = {.fd = -1};
        int r = host_open(host, node, &file);
        if (r < 0)
            return r;
        _cleanup_close_ int fd = file.fd;
        *memo = ARENA_NEW(host_arena(host), Parsed, elf_parse(host_arena(host), fd, depth), file.noexec);
    }
    *ret = *memo;
    return 0;
}

static Library open_resolved(Host *host, const char *path, Resolution resolution, ElfDepth depth) {
    Library library = {
        .path = path, .resolution = resolution, .node = resolution.node, .error = resolution.error};
    if (!library.node)
        return library;

    const Parsed *parsed = NULL;
    library.error = -parse_once(host, library.node, depth, &parsed);
    if (parsed) {
        library.elf = parsed->elf;
        library.noexec = parsed->noexec && !what_if_is_copy(library.node);
    }
    return library;
}

Library library_open(Host *host, const char *path, ElfDepth depth) {
    return open_resolved(host, path, host_resolve(host, path), depth);
}

Library library_open_at(Host *host, const Node *directory, const char *name, ElfDepth depth) {
    const char *path = path_join(host_arena(host), directory->path, name);
    return open_resolved(host, path, host_resolve_at(host, directory, name), depth);
}

const char *library_name(const Library *library) {
    if (library->elf && library->elf->soname)
        return library->elf->soname;
    return library->node ? library->node->name : path_basename(library->path);
}
