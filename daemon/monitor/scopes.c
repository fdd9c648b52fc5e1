#include "monitor/scopes.h"

static void scope_free(Scope *scope) {
    free(scope->key);
    free(scope->known);
    free(scope->fresh);
    free(scope->mount);
    footprint_free(scope->footprint);
    free(scope);
}

void scopes_done(Scopes *scopes) {
    FOR_EACH (scope, scopes->all)
        scope_free(scope);
    arena_done(&scopes->arena);
    arena_done(&scopes->spellings_arena);
}

static int order_against(const Scope *scope, ScopeKind kind, const char *key) {
    return scope->kind != kind ? (int)scope->kind - (int)kind : strcmp(scope->key, key);
}

static size_t position_of(const Scopes *scopes, ScopeKind kind, const char *key) {
    size_t low = 0;
    for (size_t high = scopes->all.n; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order_against(scopes->all.items[middle], kind, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Scope *scopes_find(const Scopes *scopes, ScopeKind kind, const char *key) {
    size_t position = position_of(scopes, kind, key);
    Scope *scope = position < scopes->all.n ? scopes->all.items[position] : NULL;
    return scope && order_against(scope, kind, key) == 0 ? scope : NULL;
}

Scope *scopes_ensure(Scopes *scopes, ScopeKind kind, const char *key) {
    Scope *scope = scopes_find(scopes, kind, key);
    if (!scope) {
        scope = xcalloc(1, sizeof(Scope));
        *scope = (Scope){.kind = kind, .key = xstrdup(key), .due = kind < SCOPE_FINDINGS};
        VEC_INSERT(&scopes->arena, scopes->all, position_of(scopes, kind, key), scope);
    }
    scope->wanted = true;
    return scope;
}

void scopes_prune(Scopes *scopes) {
    size_t kept = 0;
    FOR_EACH (scope, scopes->all) {
        if (scope->wanted || scope->known || scope->fresh || scope->unsaved)
            scopes->all.items[kept++] = scope;
        else
            scope_free(scope);
    }
    scopes->all.n = kept;
}

const char *scope_facts(const Scope *scope) {
    if (!scope)
        return NULL;
    return scope->fresh ? scope->fresh : scope->known;
}

static Facts layout_of(const Scopes *scopes, Arena *arena) {
    Facts facts = facts_parse(arena, scope_facts(scopes_find(scopes, SCOPE_LAYOUT, "")));
    Facts remote = facts_parse(arena, scope_facts(scopes_find(scopes, SCOPE_REMOTE_LAYOUT, "")));
    FOR_EACH (fact, remote)
        VEC_PUSH(arena, facts, fact);
    return facts;
}

static void unwant_all(Scopes *scopes, ScopeKind kind) {
    FOR_EACH (scope, scopes->all)
        if (scope->kind == kind)
            scope->wanted = false;
}

void scopes_follow_layout(Scopes *scopes) {
    _cleanup_(arena_done) Arena arena = {0};
    arena_done(&scopes->spellings_arena);
    scopes->spellings = (Strings){0};
    unwant_all(scopes, SCOPE_DIRECTORY);

    Facts layout = layout_of(scopes, &arena);
    FOR_EACH (fact, layout) {
        VEC_PUSH(&scopes->spellings_arena, scopes->spellings,
                 arena_strdup(&scopes->spellings_arena, fact.key));
        if (fact.flags & FACT_DIRECTORY)
            scopes_ensure(scopes, SCOPE_DIRECTORY, fact.key);
    }
    /* One last scan tells a directory that is gone from one that is merely no longer indexed. */
    FOR_EACH (scope, scopes->all)
        scope->due |= scope->kind == SCOPE_DIRECTORY && !scope->wanted && scope->known;
}

void scopes_follow_directories(Scopes *scopes) {
    _cleanup_(arena_done) Arena arena = {0};
    unwant_all(scopes, SCOPE_NAME);

    Facts layout = layout_of(scopes, &arena);
    FOR_EACH (directory, layout) {
        const Scope *scope =
            directory.flags & FACT_CONFIGURED ? scopes_find(scopes, SCOPE_DIRECTORY, directory.key) : NULL;
        Facts libraries = facts_parse(&arena, scope_facts(scope));
        FOR_EACH (library, libraries)
            if (library.flags & FACT_ASKED_FOR)
                scopes_ensure(scopes, SCOPE_NAME, library.key);
    }
}
