#include "monitor/changes.h"

#include "base/path.h"
#include "monitor/policy.h"

Fact finding_for(Arena *arena, const Fact *name, const Configuration *configuration) {
    Cause cause = name->code && name->path ? cause_by_code(name->code) : CAUSE_COUNT;
    if (cause == CAUSE_COUNT ||
        !(cause_has(cause, TRAIT_BROKEN_INSTALLATION) || (name->flags & (FACT_HAS_LOADED | FACT_ALARM))) ||
        configuration_silences(configuration, cause, name->path, name->name))
        return (Fact){0};

    Fact finding = *name;
    finding.key = arena_printf(arena, "%s %s", name->code, name->path);
    finding.flags = 0;
    return finding;
}

static Event event_about(const char *kind, const Fact *fact, const char *summary) {
    return (Event){.kind = kind,
                   .name = fact->name,
                   .summary = summary,
                   .path = fact->path,
                   .version = fact->version,
                   .code = fact->code};
}

static const char *with_version(Arena *arena, const Fact *fact) {
    return fact->version ? arena_printf(arena, "%s (%s)", fact->path, fact->version) : fact->path;
}

/* Each returns an event without a kind if the difference is no news. One of the two facts may be NULL. */

static Event file_change(Arena *arena, const Fact *old, const Fact *new) {
    if (!new)
        return event_about(EVENT_VANISHED, old,
                           arena_printf(arena, "%s vanished.", with_version(arena, old)));
    if (!old) {
        const char *flaw = new->code ? arena_printf(arena, ", broken (%s)", new->code) : "";
        return event_about(EVENT_APPEARED, new,
                           arena_printf(arena, "%s appeared%s.", with_version(arena, new), flaw));
    }

    Event event = {0};
    if (new->code && !streq_ptr(old->code, new->code))
        event = event_about(EVENT_BROKE, new, arena_printf(arena, "%s broke (%s).", new->path, new->code));
    else if (old->code && !new->code)
        event = event_about(EVENT_REPAIRED, new,
                            arena_printf(arena, "%s is whole again.", with_version(arena, new)));
    else if (old->version && new->version && !streq(old->version, new->version))
        event = event_about(
            EVENT_CHANGED, new,
            arena_printf(arena, "%s changed from %s to %s.", new->path, old->version, new->version));
    else if (!streq_ptr(old->detail, new->detail))
        event = event_about(EVENT_CHANGED, new, arena_printf(arena, "%s was replaced.", new->path));
    event.old_version = old->version;
    return event;
}

static Event name_change(Arena *arena, const Fact *old, const Fact *new) {
    if (!old || !new)
        return (Event){0};

    Event event = {0};
    if (!old->code && new->code)
        event = event_about(EVENT_STOPPED_LOADING, new,
                            arena_printf(arena, "%s stopped working: %s", new->key, new->detail));
    else if (old->code && !new->code)
        event = event_about(EVENT_LOADS_AGAIN, new,
                            arena_printf(arena, "%s loads%s, from %s.", new->key,
                                         old->flags & FACT_HAS_LOADED ? " again" : " now", new->path));
    else if (!new->code && !streq(path_dirname(arena, old->path), path_dirname(arena, new->path)))
        event = event_about(
            EVENT_SWITCHED, new,
            arena_printf(arena, "%s now loads from %s, no longer from %s.", new->key, new->path, old->path));
    event.name = new->key;
    event.culprit = new->code ? new->name : old->name;
    event.old_version = old->version;
    return event;
}

static Event finding_change(Arena *arena, const Fact *old, const Fact *new) {
    if (!old)
        return event_about(EVENT_FINDING_BEGAN, new, new->detail);
    return new ? (Event){0}
               : event_about(EVENT_FINDING_ENDED, old, arena_printf(arena, "No longer so: %s", old->detail));
}

static Event (*const describers[SCAN_KIND_COUNT])(Arena *, const Fact *, const Fact *) = {
    [SCAN_DIRECTORY] = file_change,
    [SCAN_MANIFESTS] = file_change,
    [SCAN_NAME] = name_change,
    [SCAN_FINDINGS] = finding_change,
};

/* The stored facts come from a file that anything may have happened to. */
static const Fact *if_whole(ScanKind kind, const Fact *fact) {
    bool needs_summary = kind == SCAN_FINDINGS || (kind == SCAN_NAME && fact->code);
    return fact->path && (fact->detail || !needs_summary) ? fact : NULL;
}

void describe_changes(Arena *arena, ScanKind kind, Facts before, Facts after, Events *events) {
    for (size_t i = 0, j = 0; describers[kind] && (i < before.n || j < after.n);) {
        int order = i == before.n ? 1 : -1;
        if (i < before.n && j < after.n)
            order = strcmp(before.items[i].key, after.items[j].key);
        const Fact *old = order <= 0 ? if_whole(kind, &before.items[i++]) : NULL;
        const Fact *new = order >= 0 ? if_whole(kind, &after.items[j++]) : NULL;

        Event event = old || new ? describers[kind](arena, old, new) : (Event){0};
        if (event.kind)
            VEC_PUSH(arena, *events, event);
    }
}
