/* The set of scopes: which ones there should be, given what the earlier ones have found. */
#pragma once

#include "host/footprint.h"
#include "monitor/scan.h"

typedef struct Scope {
    ScopeKind kind;
    char *key;
    char *known;          /* its facts as the history has them; NULL if it is new */
    char *fresh;          /* as scanned since, or NULL */
    Footprint *footprint; /* of the last scan */
    char *mount;          /* the remote mount that only a child may scan it on, or NULL */
    bool wanted;
    bool dirty; /* something that it looked at has changed */
    bool due;   /* to be scanned in this round */
    bool needs_child;
    bool unsaved;
} Scope;

typedef struct Scopes {
    Arena arena;
    VEC(Scope *) all; /* sorted by kind, then by key */
    Arena spellings_arena;
    Strings spellings; /* of the indexed directories */
} Scopes;

void scopes_done(Scopes *scopes);
Scope *scopes_find(const Scopes *scopes, ScopeKind kind, const char *key);
/* A new one is due. */
Scope *scopes_ensure(Scopes *scopes, ScopeKind kind, const char *key);
/* Frees those that are neither wanted nor hold anything that the history still has to hear. */
void scopes_prune(Scopes *scopes);

/* The newest facts, committed or not. */
const char *scope_facts(const Scope *scope);
void scopes_follow_layout(Scopes *scopes);
void scopes_follow_directories(Scopes *scopes);
