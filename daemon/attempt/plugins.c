#include "attempt/plugins.h"

#include "base/path.h"
#include "catalog/families.h"
#include "catalog/plugin-hosts.h"
#include "catalog/python-packages.h"

static bool may_be_plugin_of(const PluginHost *host, const Object *plugin) {
    FOR_STRINGS (entry_point, host->entry_points)
        if (elf_exports(plugin->library.elf, entry_point))
            return true;
    return !host->needs_mark || matches_any(path_basename(plugin->library.path), host->plugin_names);
}

static bool is_unfound(const Failure *failure) {
    return failure->kind == FAILURE_LOOKUP && !lookup_last_step(failure->lookup);
}

static bool misses_library_of(const PluginHost *host, const Load *load) {
    FOR_EACH (failure, load->failures)
        if (is_unfound(&failure) && matches_any(failure.lookup->name, host->libraries))
            return true;
    return false;
}

static bool supplies(const Attempt *attempt, const PluginHost *host, const Load *load,
                     const Failure *failure) {
    if (failure->kind == FAILURE_SYMBOL)
        return matches_any(failure->symbol, host->symbols) &&
               !(host->is_program && attempt->inquiry->question.program);
    if (!is_unfound(failure))
        return false;

    const char *name = failure->lookup->name;
    bool from_toolkit = has_role(name, ROLE_CUDA_RUNTIME) || has_role(name, ROLE_CUDA_LIBRARY) ||
                        has_role(name, ROLE_CUDA_TOOL);
    return matches_any(name, host->libraries) ||
           (host->brings_cuda && from_toolkit && misses_library_of(host, load));
}

static const PluginHost *supplier_of(const Attempt *attempt, const Load *load, const Failure *failure) {
    const Object *plugin = load->root ? load->root->object : NULL;
    const PluginHost *host = NULL;
    for (size_t i = 0; plugin && plugin->library.elf && (host = plugin_host_at(i)); i++) {
        /* A host's own library must find its other parts. */
        bool is_part = matches_any(library_name(&plugin->library), host->libraries) && host->brings_cuda;
        bool is_really_there = attempt->inquiry->question.framework && host->libraries &&
                               framework_with_library(host->libraries[0]);
        if (!is_part && !is_really_there && may_be_plugin_of(host, plugin) &&
            supplies(attempt, host, load, failure))
            break;
    }
    return host;
}

Failures without_host_supplied(Attempt *attempt, const Load *load) {
    Arena *arena = attempt->inquiry->arena;
    Failures kept = {0};
    FOR_EACH (failure, load->failures) {
        const PluginHost *host = supplier_of(attempt, load, &failure);
        if (!host) {
            VEC_PUSH(arena, kept, failure);
        } else if (failure.kind == FAILURE_SYMBOL) {
            attempt_add_unchecked(attempt, arena_printf(arena, "symbols of %s", host->title),
                                  "this is a plugin, and its host supplies them");
        } else {
            attempt_add_unchecked(
                attempt, failure.lookup->name,
                arena_printf(arena, "%s has loaded it before it loads this plugin", host->title));
            attempt_add_unchecked(attempt, "symbols", "they cannot be checked without the host's libraries");
        }
    }
    return kept;
}
