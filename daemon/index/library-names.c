#include "index/library-names.h"

#include "catalog/families.h"

const char *library_name_by_link(Host *host, const Node *directory, const Library *library) {
    if (!library->node || (library->elf && (library->elf->soname || !library->elf->defect)))
        return NULL;

    Arena *arena = host_arena(host);
    const char *stem = library_stem(arena, library->path);
    const char *shortest = NULL;
    Entries entries = host_list(host, directory);
    FOR_EACH (entry, entries)
        if (starts_with(entry.name, stem) && (!shortest || strlen(entry.name) < strlen(shortest)) &&
            library_suffix(arena, entry.name) && is_gpu_library_file(arena, entry.name) &&
            host_resolve_at(host, directory, entry.name).node == library->node)
            shortest = entry.name;
    return shortest;
}
