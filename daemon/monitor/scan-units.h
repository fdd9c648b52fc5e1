/* The set of units: which ones there should be, given what the earlier ones have found. */
#pragma once

#include "host/footprint.h"
#include "monitor/scan.h"

typedef struct ScanUnit {
    ScanKind kind;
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
} ScanUnit;

typedef struct ScanUnits {
    Arena arena;
    VEC(ScanUnit *) all; /* sorted by kind, then by key */
    Arena spellings_arena;
    Strings spellings; /* of the indexed directories */
} ScanUnits;

void scan_units_done(ScanUnits *units);
ScanUnit *scan_units_find(const ScanUnits *units, ScanKind kind, const char *key);
/* A new one is due. */
ScanUnit *scan_units_ensure(ScanUnits *units, ScanKind kind, const char *key);
/* Frees those that are neither wanted nor hold anything that the history still has to hear. */
void scan_units_prune(ScanUnits *units);

/* The newest facts, committed or not. */
const char *scan_unit_facts(const ScanUnit *unit);
void scan_units_follow_layout(ScanUnits *units);
void scan_units_follow_directories(ScanUnits *units);
