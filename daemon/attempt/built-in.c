#include "attempt/built-in.h"

#include "catalog/compiled-cuda.h"
#include "catalog/families.h"
#include "health/fitness.h"
#include "loader/file-strings.h"

StaticRuntime static_runtime_of(Host *host, const Library *library) {
    if (!library->elf || library->elf->depth < ELF_SYMBOLS)
        return (StaticRuntime){0};
    FOR_STRINGS (name, RUNTIME_IMPORTS)
        if (!imports_symbol(library->elf, name))
            return (StaticRuntime){0};

    enum {
        ANY,
        FROM_12,
        FROM_13,
        BEFORE_13,
        COUNT
    };
    StringSearch marks[COUNT] = {search_for_text(RUNTIME_MARK), search_for_text(RUNTIME_MARK_FROM_12),
                                 search_for_text(RUNTIME_MARK_FROM_13),
                                 search_for_text(RUNTIME_MARK_BEFORE_13)};
    if (!file_search(host, library->node, ONLY_CONSTANTS, marks, COUNT) || !marks[ANY].found)
        return (StaticRuntime){0};
    /* The file's own code may name a newer function than its runtime does. */
    if (marks[FROM_13].found && !marks[BEFORE_13].found)
        return (StaticRuntime){true, 13};
    return (StaticRuntime){true, marks[FROM_12].found ? 12 : 0};
}

NamedApis apis_named_by(Host *host, const Library *library) {
    Arena *arena = host_arena(host);
    StringSearch loaders[API_COUNT];
    size_t n = 0;
    FOR_APIS (api)
        loaders[n++] = search_for_text(
            api == API_ROCM ? "libamdhip64.so"
                            : arena_printf(arena, "%s.so", library_stem(arena, api_facts(api)->loader)));
    NamedApis named = {file_search(host, library->node, ONLY_CONSTANTS, loaders, n)};
    n = 0;
    FOR_APIS (api)
        if (loaders[n++].found)
            VEC_PUSH(arena, named.apis, api);
    return named;
}
