/* The set of scan units. Which ones there are follows from what the earlier kinds have found. */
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
    bool rests_on_mount;  /* nothing about it can be told while that does not answer */
    bool is_slow;         /* it ran out of time in the loop, so a child scans it */
    bool wanted;
    bool dirty; /* something that it looked at has changed */
    bool due;   /* to be scanned in this round */
    bool needs_child;
    bool unsaved;
    bool is_faultless; /* as of the last commit, so the next need not parse its facts again */

    BlindSpots blind_spots; /* of the last scan */
    Arena blind_spots_arena;
    int64_t blind_since;  /* when it was last known whole, if it has blind spots */
    bool awaits_baseline; /* it was there from the start and was never seen whole, so nothing in it is new */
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
/* Frees those that are not wanted and have nothing left to write to the history. */
void scan_units_prune(ScanUnits *units);

/* The newest facts, committed or not. */
const char *scan_unit_facts(const ScanUnit *unit);
/* Copies them. */
void scan_unit_set_blind_spots(ScanUnit *unit, BlindSpots spots);
void scan_units_follow_layout(ScanUnits *units);
void scan_units_follow_directories(ScanUnits *units);
