/* Where Windows looks for a DLL. Its PATH is in the registry, which we do not read: the directories that
 * CUDA's installer adds stand in for it. */
#include "base/path.h"
#include "crossos/libraries.h"
#include "crossos/loader.h"

#define TOOLKITS "/Program Files/NVIDIA GPU Computing Toolkit/CUDA"

typedef struct Search {
    ForeignProcess *process;
    ForeignLookup *lookup;
    ForeignDisk *disk;
} Search;

static bool try_in(Search *search, const char *source, const char *directory) {
    return foreign_try(search->process, search->lookup, source,
                       path_join(search->disk->arena, directory, search->lookup->name));
}

static const Node *directory_at(const ForeignDisk *disk, const char *path) {
    return disk->whole ? host_directory(disk->host, foreign_spelling(disk->host, path)) : NULL;
}

/* System32 holds the 64-bit libraries. A 32-bit process is shown SysWOW64 in its place. */
static const Node *system_directory(const Search *search) {
    const Node *wow = streq_ptr(search->process->processor, "i386")
                          ? directory_at(search->disk, "/Windows/SysWOW64")
                          : NULL;
    return wow ? wow : directory_at(search->disk, "/Windows/System32");
}

static bool try_beside_modules(Search *search) {
    const Module *program = search->process->program;
    const Module *modules[] = {program, search->process->root ? search->process->root->module : NULL,
                               search->lookup->requester};
    Strings tried = {0};
    FOR_ROWS (module, modules) {
        const char *directory = *module ? module_directory(search->disk->arena, *module) : NULL;
        if (directory && strings_add(search->disk->arena, &tried, directory) &&
            try_in(search, *module == program ? "program's folder" : SOURCE_BESIDE_DLL, directory))
            return true;
    }
    return false;
}

static bool try_system(Search *search) {
    const Node *system = system_directory(search);
    return system && (try_in(search, "Windows folders", system->path) ||
                      try_in(search, "Windows folders", system->parent->path));
}

static bool try_toolkits(Search *search) {
    const Node *top = directory_at(search->disk, TOOLKITS);
    Entries releases = host_list(search->disk->host, top);
    /* Each installer puts its own first, and the newest usually came last. */
    for (size_t i = releases.n; top && i-- > 0;) {
        const char *release = path_join(search->disk->arena, top->path, releases.items[i].name);
        FOR_STRINGS (name, STRINGS("bin/x64", "bin")) {
            const Node *directory = directory_at(search->disk, path_join(search->disk->arena, release, name));
            if (directory && try_in(search, "CUDA's folders", directory->path))
                return true;
        }
    }
    return false;
}

void windows_search(ForeignProcess *process, ForeignLookup *lookup) {
    Search search = {process, lookup, process->disk};
    /* Many are no files at all, and the others import what only Windows can resolve. */
    if (is_supplied_by(PLATFORM_WINDOWS, lookup->name, SUPPLIER_SYSTEM)) {
        lookup->unseen = "these are part of Windows";
        return;
    }
    if (try_beside_modules(&search) || try_system(&search) || try_toolkits(&search))
        return;
    if (!system_directory(&search) && is_supplied_by(PLATFORM_WINDOWS, lookup->name, SUPPLIER_INSTALLER))
        lookup->unseen = "a driver or a runtime puts these into Windows\\System32, which is not here";
}
