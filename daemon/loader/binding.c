#include "loader/binding.h"

enum {
    /* Indices up to this one mean no version, or the file's first. */
    OLDEST_VERSION_INDEX = 2,
};

bool provides_symbol(const ElfFile *elf, SymbolName name, const char *version) {
    ElfCursor cursor = {0};
    unsigned n_defaults = 0;

    for (const ElfSymbol *symbol; (symbol = elf_next_symbol(elf, name, &cursor));) {
        if (!symbol->exported)
            continue;
        const ElfVersion *has = elf_symbol_version(elf, symbol);
        bool hidden = symbol->version & VERSION_HIDDEN;
        if (version && (has ? streq(has->name, version) : !hidden))
            return true;
        if (!version && (symbol->version & VERSION_INDEX_MASK) <= OLDEST_VERSION_INDEX)
            return true;
        n_defaults += !hidden;
    }
    return !version && n_defaults == 1;
}

bool provides_version(const ElfFile *elf, const char *version) {
    FOR_EACH (defined, elf->symbols.versions)
        if (defined.name && !defined.file && streq(defined.name, version))
            return true;
    return false;
}

static const Object *find_provider(const Process *process, const char *file) {
    FOR_EACH (object, process->objects)
        if (object->library.elf && object_has_name(object, file))
            return object;
    return NULL;
}

/* patchelf --remove-needed leaves such a file. The loader dies in an assertion. */
static void refuse_unloaded_provider(const Process *process, Load *load, Object *object, const char *file) {
    const char *reason =
        arena_printf(process->arena, "needs symbol versions from %s, but does not load it", file);
    const Lookup *lookup = lookup_refused(process->arena, object, file, reason);
    VEC_PUSH(process->arena, load->failures, (Failure){FAILURE_LOOKUP, lookup, .object = object});
}

/* A provider that defines no versions at all passes this check. */
static void check_versions(const Process *process, Load *load, Object *object, bool is_complete) {
    const char *file = NULL;
    const Object *provider = NULL;
    FOR_EACH (version, object->library.elf->symbols.versions) {
        /* Most versions are needed from the same file as the one before. */
        if (version.file != file)
            provider = version.file ? find_provider(process, version.file) : NULL;
        file = version.file;
        if (version.file && !provider && is_complete) {
            refuse_unloaded_provider(process, load, object, version.file);
            return;
        }
        if (provider && !version.weak && provider->library.elf->symbols.defines_versions &&
            !provides_version(provider->library.elf, version.name))
            VEC_PUSH(
                process->arena, load->failures,
                (Failure){FAILURE_VERSION, .object = object, .provider = provider, .version = version.name});
    }
}

static const Object *find_definition(Objects scope, const Object *skipped, SymbolName name,
                                     const char *version) {
    FOR_EACH (object, scope)
        if (object != skipped && object->library.elf && provides_symbol(object->library.elf, name, version))
            return object;
    return NULL;
}

static bool file_provides(const Process *process, const char *path, SymbolName name, const char *version) {
    const ElfFile *elf = library_open(process->host, path, ELF_SYMBOLS).elf;
    return elf && !elf->defect && provides_symbol(elf, name, version);
}

/* Which of them were opened with RTLD_GLOBAL cannot be seen from outside, so all are taken to be. */
static bool is_defined_by_mapped(const Process *process, SymbolName name, const char *version) {
    FOR_EACH (mapped, process->mapped)
        if (file_provides(process, mapped.path, name, version))
            return true;
    FOR_EACH (path, process->launch.suppliers)
        if (file_provides(process, path, name, version))
            return true;
    return false;
}

static bool binds_lazily(const Process *process, const Load *load, const Object *object) {
    if (process->launch.glibc->musl)
        return load->lazy && !object->library.elf->bind_now;
    return (!load->root || load->lazy) && !object->library.elf->bind_now &&
           is_empty(environment_get(process->launch.environment, "LD_BIND_NOW"));
}

/* Returns the object that the symbol binds to, or NULL. */
static const Object *check_symbol(const Process *process, Load *load, const Object *object,
                                  const ElfSymbol *symbol) {
    const ElfVersion *version = elf_symbol_version(object->library.elf, symbol);
    const char *wanted = version ? version->name : NULL;
    if (process->launch.glibc->musl)
        version = NULL;
    const char *version_name = version ? version->name : NULL;
    const Object *skipped = symbol->uses & USED_AS_COPY ? object : NULL;
    SymbolName name = symbol_name(symbol->name);

    const Object *definer = find_definition(process->startup.closure, skipped, name, version_name);
    if (!definer)
        definer = find_definition(process->global, skipped, name, version_name);
    if (!definer && load->root)
        definer = find_definition(load->closure, skipped, name, version_name);

    /* An older loader dies in an assertion when the very file that should have the version has no versions.
     */
    bool trips_assertion = definer && version && version->file &&
                           !definer->library.elf->symbols.has_version_table &&
                           object_has_name(definer, version->file) &&
                           process->launch.glibc->minor < GLIBC_BINDS_WITHOUT_VERSIONS;
    if (definer ? !trips_assertion : symbol->weak || is_defined_by_mapped(process, name, version_name))
        return definer;

    VEC_PUSH(process->arena, load->failures,
             (Failure){
                 .kind = trips_assertion ? FAILURE_VERSION : FAILURE_SYMBOL,
                 .object = object,
                 .provider = version && version->file ? find_provider(process, version->file) : NULL,
                 .version = wanted,
                 .symbol = symbol->name,
                 .deferred = symbol->uses == USED_LAZILY && binds_lazily(process, load, object),
             });
    return NULL;
}

/* A symbol that a file needs, and a file that was seen to define it. Wherever that one is in scope again, the
 * symbol binds again, if perhaps to another. So a simulated repair checks only what it has changed. */
typedef struct Reference {
    const ElfSymbol *symbol;
    uint32_t definer; /* its position among the definers, from 1; 0 for none */
} Reference;

typedef struct Definer {
    const ElfFile *elf;
    bool is_in_scope; /* of the load at hand */
} Definer;

typedef struct Bindings {
    const ElfFile *elf;
    bool musl;
    VEC(Reference) references;
    VEC(Definer) definers;
} Bindings;

static Bindings *bindings_of(const Process *process, const Library *library) {
    static const char key;
    Bindings *bindings = node_memo(process->host, library->node, &key, sizeof(Bindings));
    if (bindings->elf == library->elf && bindings->musl == process->launch.glibc->musl)
        return bindings;

    *bindings = (Bindings){library->elf, process->launch.glibc->musl};
    const ElfSymbols *symbols = &library->elf->symbols;
    /* Only a relocation makes the loader look for a symbol. */
    for (size_t i = 1; i < symbols->table.n; i++) {
        const ElfSymbol *symbol = &symbols->table.items[i];
        if (symbol->uses && !symbol->local && (!symbol->defined || (symbol->uses & USED_AS_COPY)))
            VEC_PUSH(process->arena, bindings->references, (Reference){symbol});
    }
    return bindings;
}

static bool has_file(Objects objects, const ElfFile *elf) {
    FOR_EACH (object, objects)
        if (object->library.elf == elf)
            return true;
    return false;
}

/* Then it matters which definition comes first. See check_symbol(). */
static bool may_trip_assertion(const Process *process, const Object *object) {
    FOR_EACH (other, process->objects) {
        if (!other->library.elf || other->library.elf->symbols.has_version_table)
            continue;
        FOR_EACH (version, object->library.elf->symbols.versions)
            if (version.file && object_has_name(other, version.file))
                return true;
    }
    return false;
}

static uint32_t number_of_definer(Arena *arena, Bindings *bindings, const ElfFile *elf, bool is_in_scope) {
    for (uint32_t i = 0; i < bindings->definers.n; i++)
        if (bindings->definers.items[i].elf == elf)
            return i + 1;
    VEC_PUSH(arena, bindings->definers, (Definer){elf, is_in_scope});
    return (uint32_t)bindings->definers.n;
}

static bool scope_has(const Process *process, const Load *load, const ElfFile *elf) {
    return has_file(process->startup.closure, elf) || has_file(process->global, elf) ||
           has_file(load->closure, elf);
}

typedef struct VersionSource {
    const char *file;
    const Object *provider; /* NULL unless it is in scope */
} VersionSource;

typedef VEC(VersionSource) VersionSources;

/* A symbol's version names the file that it was linked against, which spares a search of the whole scope. */
static const Object *definer_by_version(const Process *process, const Load *load, const Object *object,
                                        const ElfSymbol *symbol, VersionSources *sources) {
    const ElfVersion *version = elf_symbol_version(object->library.elf, symbol);
    if (!version || !version->file || (symbol->uses & USED_AS_COPY) || process->launch.glibc->musl)
        return NULL;
    size_t i = 0;
    while (i < sources->n && sources->items[i].file != version->file)
        i++;
    if (i == sources->n) {
        const Object *found = find_provider(process, version->file);
        VEC_PUSH(process->arena, *sources,
                 (VersionSource){version->file,
                                 found && scope_has(process, load, found->library.elf) ? found : NULL});
    }
    const Object *provider = sources->items[i].provider;
    return provider && provides_symbol(provider->library.elf, symbol_name(symbol->name), version->name)
               ? provider
               : NULL;
}

static void check_symbols(const Process *process, Load *load, const Object *object) {
    Bindings *bindings = bindings_of(process, &object->library);
    bool any_will_do = !may_trip_assertion(process, object);
    for (size_t i = 0; i < bindings->definers.n; i++) {
        Definer *definer = &bindings->definers.items[i];
        definer->is_in_scope = any_will_do && scope_has(process, load, definer->elf);
    }

    VersionSources sources = {0};
    for (size_t i = 0; i < bindings->references.n; i++) {
        Reference *reference = &bindings->references.items[i];
        /* A weak symbol may stay unbound, and each of Mesa's Vulkan drivers has thousands that do. */
        if (reference->symbol->weak && any_will_do)
            continue;
        if (reference->definer && bindings->definers.items[reference->definer - 1].is_in_scope)
            continue;
        const Object *definer =
            any_will_do ? definer_by_version(process, load, object, reference->symbol, &sources) : NULL;
        definer = definer ?: check_symbol(process, load, object, reference->symbol);
        if (definer)
            reference->definer =
                number_of_definer(process->arena, bindings, definer->library.elf, any_will_do);
    }
}

bool load_is_only_unrecorded(const Load *load) {
    FOR_EACH (failure, load->failures) {
        Steps steps = failure.kind == FAILURE_LOOKUP ? failure.lookup->steps : (Steps){0};
        if (steps.n == 0 || VEC_LAST(steps).candidate.library.error != ENOT_RECORDED)
            return false;
    }
    return load->failures.n > 0 && !load->too_large;
}

void bind_load(const Process *process, Load *load) {
    bool is_complete = !load_is_only_unrecorded(load);
    size_t n_failures = load->failures.n;
    FOR_EACH (object, load->closure)
        if (!object->bound && object->library.elf && !process->launch.glibc->musl)
            check_versions(process, load, object, is_complete);
    if (load->failures.n > n_failures || !is_complete)
        return;

    FOR_EACH (object, load->closure)
        if (!object->bound && object->library.elf)
            check_symbols(process, load, object);
}
