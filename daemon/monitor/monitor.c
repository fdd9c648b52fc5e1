/* Noticing changes, and scanning. commit.c has the end of a round. */
#include "monitor/monitor.h"

#include <time.h>

#include "base/path.h"
#include "catalog/families.h"
#include "catalog/places.h"
#include "index/transactions.h"

static void notice(Monitor *monitor, int64_t since) {
    int64_t now = time(NULL);
    if (!monitor->noticed)
        monitor->noticed_since = now;
    monitor->noticed = now;
    if (since)
        monitor->noticed_since = MIN(monitor->noticed_since, since);
}

static bool soil(Monitor *monitor, Scope *scope, int64_t since) {
    scope->dirty = true;
    notice(monitor, since);
    return true;
}

static void restore_state(Monitor *monitor) {
    _cleanup_(arena_done) Arena arena = {0};
    States states = history_states(monitor->history, &arena);
    FOR_EACH (state, states) {
        ScopeKind kind = scope_kind_by_name(state.kind);
        if (kind != SCOPE_KIND_COUNT)
            scopes_ensure(&monitor->scopes, kind, state.key)->known = xstrdup(state.facts);
    }
    monitor->first_run = states.n == 0;
    monitor->checked = monitor->remote_checked = history_checked(monitor->history);
}

void monitor_init(Monitor *monitor, const Configuration *configuration, const char *state_directory) {
    *monitor = (Monitor){.configuration = configuration, .layout_changed = true};
    mount_table_init(&monitor->mounts);
    watcher_init(&monitor->watcher);
    monitor->history = history_open(state_directory, configuration->history_bytes);
    restore_state(monitor);

    soil(monitor, scopes_ensure(&monitor->scopes, SCOPE_LAYOUT, ""), monitor->checked);
    scopes_ensure(&monitor->scopes, SCOPE_HEALTH, "");
    scopes_ensure(&monitor->scopes, SCOPE_FINDINGS, "");
    FOR_STRINGS (directory, manifest_places)
        scopes_ensure(&monitor->scopes, SCOPE_MANIFESTS, directory);
}

void monitor_done(Monitor *monitor) {
    history_close(monitor->history);
    scopes_done(&monitor->scopes);
    gpu_memory_done(&monitor->gpus);
    watcher_done(&monitor->watcher);
    mount_table_done(&monitor->mounts);
}

typedef struct Reading {
    Monitor *monitor;
    bool relevant;
    bool overflowed;
} Reading;

static bool concerns(const Monitor *monitor, const Scope *scope, const Change *change, const char *path) {
    if (footprint_has_entry(scope->footprint, path))
        return true;
    if (!footprint_has_listing(scope->footprint, change->directory))
        return false;
    if (scope->kind == SCOPE_DIRECTORY)
        return family_of(change->name);

    /* One more library in a directory that is indexed already leaves the layout as it is. */
    bool is_library = !change->is_directory && is_library_name(change->name);
    return scope->kind != SCOPE_LAYOUT || !is_library ||
           !scopes_find(&monitor->scopes, SCOPE_DIRECTORY, change->directory);
}

static void on_change(void *context, const Change *change) {
    Reading *reading = context;
    if (!change->directory) {
        reading->overflowed = true;
        return;
    }

    _cleanup_(arena_done) Arena arena = {0};
    const char *path = *change->name ? path_join(&arena, change->directory, change->name) : change->directory;
    FOR_EACH (scope, reading->monitor->scopes.all)
        if (scope->footprint && concerns(reading->monitor, scope, change, path))
            reading->relevant |= soil(reading->monitor, scope, 0);
}

static bool verify_all(Monitor *monitor, int64_t since) {
    bool found = false;
    mount_table_refresh(&monitor->mounts);
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->footprint && !scope->dirty && !scope->due &&
            !footprint_holds(scope->footprint, &monitor->mounts))
            found |= soil(monitor, scope, since);
    return found;
}

bool monitor_read_notifications(Monitor *monitor) {
    Reading reading = {.monitor = monitor};
    watcher_read(&monitor->watcher, on_change, &reading);
    if (reading.overflowed)
        reading.relevant |= verify_all(monitor, 0);
    return reading.relevant;
}

bool monitor_verify(Monitor *monitor) {
    int64_t now = time(NULL);
    bool found = monitor_read_notifications(monitor);
    found |= verify_all(monitor, monitor->checked);
    if (!monitor->noticed)
        monitor->checked = now;
    return found;
}

bool monitor_follow_mounts(Monitor *monitor) {
    bool found = false;
    mount_table_refresh(&monitor->mounts);
    if (monitor->mounts_followed == monitor->mounts.generation)
        return false;

    monitor->mounts_followed = monitor->mounts.generation;
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->footprint && !footprint_mounts_hold(scope->footprint, &monitor->mounts))
            found |= soil(monitor, scope, 0);
    return found;
}

void monitor_reconfigure(Monitor *monitor) {
    history_set_size(monitor->history, monitor->configuration->history_bytes);
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->kind == SCOPE_LAYOUT || scope->kind == SCOPE_NAME)
            soil(monitor, scope, 0);
}

Host *monitor_new_host(Monitor *monitor, Arena *arena) {
    HostOptions options = scan_options();
    options.mounts = &monitor->mounts;
    mount_table_refresh(&monitor->mounts);
    Host *host = NULL;
    return host_new(arena, &options, &host) < 0 ? NULL : host;
}

const char *monitor_package_manager_at_work(Monitor *monitor) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = monitor_new_host(monitor, &arena);
    return host ? transaction_in_progress(host, time(NULL)) : NULL;
}

bool monitor_has_unscanned(const Monitor *monitor) {
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->dirty || scope->due)
            return true;
    return false;
}

bool monitor_is_dirty(const Monitor *monitor) {
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->fresh)
            return true;
    return monitor_has_unscanned(monitor);
}

void monitor_begin_round(Monitor *monitor) {
    FOR_EACH (scope, monitor->scopes.all) {
        scope->due |= scope->dirty;
        scope->dirty = false;
    }
}

static bool have_same_names(const char *one, const char *other) {
    _cleanup_(arena_done) Arena arena = {0};
    Facts a = facts_parse(&arena, one);
    Facts b = facts_parse(&arena, other);
    bool same = a.n == b.n;
    for (size_t i = 0; same && i < a.n; i++)
        same = streq(a.items[i].key, b.items[i].key) && a.items[i].flags == b.items[i].flags;
    return same;
}

static void take_facts(Monitor *monitor, Scope *scope, const char *facts) {
    if (streq_ptr(scope_facts(scope), facts))
        return;
    monitor->layout_changed |= scope->kind <= SCOPE_REMOTE_LAYOUT;
    if (scope->kind == SCOPE_DIRECTORY && !monitor->directories_changed)
        monitor->directories_changed = !have_same_names(scope_facts(scope), facts);
    xstrreplace(&scope->fresh, facts);
}

static void watch(Monitor *monitor, const Scope *scope) {
    _cleanup_(arena_done) Arena arena = {0};
    Strings directories = footprint_directories(&arena, scope->footprint);
    FOR_EACH (directory, directories)
        watcher_add(&monitor->watcher, directory);
}

/* The layout is scanned twice where it leads onto a remote mount, so that one which hangs hides nothing
 * local. */
static void hand_to_child(Monitor *monitor, Scope *scope, const char *mount) {
    if (scope->kind == SCOPE_LAYOUT) {
        scope = mount ? scopes_ensure(&monitor->scopes, SCOPE_REMOTE_LAYOUT, "")
                      : scopes_find(&monitor->scopes, SCOPE_REMOTE_LAYOUT, "");
        if (!scope)
            return;
        scope->due = false;
        scope->wanted = mount;
        if (!mount)
            take_facts(monitor, scope, NO_FACTS);
    }
    xstrreplace(&scope->mount, mount);
    scope->needs_child = mount;
}

static void scan_scope(Monitor *monitor, Scope *scope) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = monitor_new_host(monitor, &arena);
    scope->due = false;
    if (!host) {
        scope->dirty = true;
        return;
    }

    Facts facts = scan(host, scope->kind, scope->key, monitor->configuration->extra_directories);
    monitor->n_scans++;
    if (!host_avoided_mount(host) || scope->kind == SCOPE_LAYOUT)
        take_facts(monitor, scope, facts_format(&arena, facts));
    hand_to_child(monitor, scope, host_avoided_mount(host));

    footprint_free(scope->footprint);
    scope->footprint = footprint_take(host);
    watch(monitor, scope);
    monitor->watches_changed = true;
    /* It may have changed between the scan and the start of a watch. */
    if (!footprint_holds(scope->footprint, &monitor->mounts))
        scope->dirty = true;
}

static Scope *first_due(const Monitor *monitor, ScopeKind last_kind) {
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->due && scope->kind <= last_kind)
            return scope;
    return NULL;
}

bool monitor_step(Monitor *monitor) {
    Scope *scope = first_due(monitor, SCOPE_LAYOUT);
    if (!scope && monitor->layout_changed) {
        scopes_follow_layout(&monitor->scopes);
        monitor->layout_changed = false;
        monitor->directories_changed = true;
    }
    if (!scope && !(scope = first_due(monitor, SCOPE_MANIFESTS)) && monitor->directories_changed) {
        scopes_follow_directories(&monitor->scopes);
        monitor->directories_changed = false;
    }
    if (!scope)
        scope = first_due(monitor, SCOPE_NAME);
    if (scope)
        scan_scope(monitor, scope);
    return scope;
}

void monitor_tidy(Monitor *monitor) {
    /* The paths of a dirty scope may lead onto a mount that hangs. */
    if (!(monitor->watches_changed || monitor->watcher.shortage) || monitor_is_dirty(monitor))
        return;
    watcher_begin_sweep(&monitor->watcher);
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->footprint)
            watch(monitor, scope);
    watcher_end_sweep(&monitor->watcher);
    monitor->watches_changed = false;
}

void monitor_begin_remote_pass(Monitor *monitor) {
    FOR_EACH (scope, monitor->scopes.all)
        scope->needs_child |= scope->mount != NULL;
}

const Scope *monitor_take_remote(Monitor *monitor) {
    FOR_EACH (scope, monitor->scopes.all) {
        if (scope->needs_child) {
            scope->needs_child = false;
            return scope;
        }
    }
    return NULL;
}

void monitor_put_remote(Monitor *monitor, ScopeKind kind, const char *key, const char *facts) {
    Scope *scope = scopes_find(&monitor->scopes, kind, key);
    if (!scope || !scope->mount)
        return;
    take_facts(monitor, scope, facts);
    if (scope->fresh)
        notice(monitor, monitor->remote_checked);
}

void monitor_skip_mount(Monitor *monitor, const char *mount) {
    FOR_EACH (scope, monitor->scopes.all)
        if (streq_ptr(scope->mount, mount))
            scope->needs_child = false;
}

void monitor_end_remote_pass(Monitor *monitor) {
    monitor->remote_checked = time(NULL);
}

size_t monitor_count(const Monitor *monitor, ScopeKind kind) {
    size_t count = 0;
    FOR_EACH (scope, monitor->scopes.all)
        count += scope->kind == kind && scope->wanted;
    return count;
}

Strings monitor_remote_mounts(const Monitor *monitor, Arena *arena) {
    Strings mounts = {0};
    FOR_EACH (scope, monitor->scopes.all)
        if (scope->mount)
            strings_add(arena, &mounts, scope->mount);
    return mounts;
}
