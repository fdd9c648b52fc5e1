#include "monitor/scan-units.h"

static void scan_unit_free(ScanUnit *unit) {
    free(unit->key);
    free(unit->known);
    free(unit->fresh);
    free(unit->mount);
    footprint_free(unit->footprint);
    arena_done(&unit->blind_spots_arena);
    free(unit);
}

void scan_units_done(ScanUnits *units) {
    FOR_EACH (unit, units->all)
        scan_unit_free(unit);
    arena_done(&units->arena);
    arena_done(&units->spellings_arena);
}

static int order_against(const ScanUnit *unit, ScanKind kind, const char *key) {
    return unit->kind != kind ? (int)unit->kind - (int)kind : strcmp(unit->key, key);
}

static size_t position_of(const ScanUnits *units, ScanKind kind, const char *key) {
    size_t low = 0;
    for (size_t high = units->all.n; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order_against(units->all.items[middle], kind, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

ScanUnit *scan_units_find(const ScanUnits *units, ScanKind kind, const char *key) {
    size_t position = position_of(units, kind, key);
    ScanUnit *unit = position < units->all.n ? units->all.items[position] : NULL;
    return unit && order_against(unit, kind, key) == 0 ? unit : NULL;
}

ScanUnit *scan_units_ensure(ScanUnits *units, ScanKind kind, const char *key) {
    ScanUnit *unit = scan_units_find(units, kind, key);
    if (!unit) {
        unit = xcalloc(1, sizeof(ScanUnit));
        *unit = (ScanUnit){.kind = kind, .key = xstrdup(key), .due = kind < SCAN_FINDINGS};
        VEC_INSERT(&units->arena, units->all, position_of(units, kind, key), unit);
    }
    unit->wanted = true;
    return unit;
}

void scan_units_prune(ScanUnits *units) {
    size_t kept = 0;
    FOR_EACH (unit, units->all) {
        if (unit->wanted || unit->known || unit->fresh || unit->unsaved)
            units->all.items[kept++] = unit;
        else
            scan_unit_free(unit);
    }
    units->all.n = kept;
}

const char *scan_unit_facts(const ScanUnit *unit) {
    if (!unit)
        return NULL;
    return unit->fresh ? unit->fresh : unit->known;
}

void scan_unit_set_blind_spots(ScanUnit *unit, BlindSpots spots) {
    Arena *arena = &unit->blind_spots_arena;
    arena_done(arena);
    unit->blind_spots = (BlindSpots){0};
    FOR_EACH (spot, spots)
        VEC_PUSH(arena, unit->blind_spots,
                 (BlindSpot){arena_strdup(arena, spot.path), arena_strdup(arena, spot.reason)});
}

static Facts layout_of(const ScanUnits *units, Arena *arena) {
    Facts facts = facts_parse(arena, scan_unit_facts(scan_units_find(units, SCAN_LAYOUT, "")));
    Facts remote = facts_parse(arena, scan_unit_facts(scan_units_find(units, SCAN_REMOTE_LAYOUT, "")));
    FOR_EACH (fact, remote)
        VEC_PUSH(arena, facts, fact);
    return facts;
}

static void unwant_all(ScanUnits *units, ScanKind kind) {
    FOR_EACH (unit, units->all)
        if (unit->kind == kind)
            unit->wanted = false;
}

void scan_units_follow_layout(ScanUnits *units) {
    _cleanup_(arena_done) Arena arena = {0};
    arena_done(&units->spellings_arena);
    units->spellings = (Strings){0};
    unwant_all(units, SCAN_DIRECTORY);

    Facts layout = layout_of(units, &arena);
    FOR_EACH (fact, layout) {
        VEC_PUSH(&units->spellings_arena, units->spellings, arena_strdup(&units->spellings_arena, fact.key));
        if (fact.flags & FACT_DIRECTORY)
            scan_units_ensure(units, SCAN_DIRECTORY, fact.key);
    }
    /* One last scan tells a directory that is gone from one that is merely no longer indexed. */
    FOR_EACH (unit, units->all)
        unit->due |= unit->kind == SCAN_DIRECTORY && !unit->wanted && unit->known;
}

void scan_units_follow_directories(ScanUnits *units) {
    _cleanup_(arena_done) Arena arena = {0};
    unwant_all(units, SCAN_NAME);

    Facts layout = layout_of(units, &arena);
    FOR_EACH (directory, layout) {
        const ScanUnit *unit =
            directory.flags & FACT_CONFIGURED ? scan_units_find(units, SCAN_DIRECTORY, directory.key) : NULL;
        Facts libraries = facts_parse(&arena, scan_unit_facts(unit));
        FOR_EACH (library, libraries)
            if (library.flags & FACT_ASKED_FOR)
                scan_units_ensure(units, SCAN_NAME, library.key);
    }
}
