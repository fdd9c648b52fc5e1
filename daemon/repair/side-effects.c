#include "repair/side-effects.h"

#include "catalog/families.h"
#include "health/fitness.h"
#include "host/what-if.h"
#include "loader/search.h"

static Process *plain_process(const Attempt *attempt, Host *host, Environment environment) {
    const Glibc *glibc = attempt_glibc(attempt);
    return process_start(host, &(Launch){.glibc = glibc, .environment = environment, .depth = ELF_HEADERS});
}

static const char *cached_path(const Process *process, const char *name) {
    const LdCacheEntry *entry = cache_lookup(process->arena, process->launch.glibc, &process->cache, name);
    return entry ? entry->path : NULL;
}

static bool searches(const Process *process, const char *directory) {
    FOR_EACH (element, process->library_path)
        if (streq(element.directory, directory))
            return true;
    return false;
}

/* The names that `one` may resolve differently from `other`. */
static void add_touched_names(const Process *one, const Process *other, Strings *names) {
    Strings changed = cache_changed_names(&one->cache);
    FOR_EACH (name, changed)
        if (!streq_ptr(cached_path(one, name), cached_path(other, name)))
            VEC_PUSH(one->arena, *names, name);

    FOR_EACH (element, one->system_path) {
        Entries entries = one->system_path.n == other->system_path.n
                              ? (Entries){0}
                              : host_list(one->host, host_directory(one->host, element.directory));
        FOR_EACH (entry, entries)
            VEC_PUSH(one->arena, *names, entry.name);
    }

    for (size_t i = 0; i < one->library_path.n; i++) {
        const char *directory = one->library_path.items[i].directory;
        bool moved_up =
            i == 0 && other->library_path.n > 0 && !streq(other->library_path.items[0].directory, directory);
        Entries entries = !moved_up && searches(other, directory)
                              ? (Entries){0}
                              : host_list(one->host, host_directory(one->host, directory));
        FOR_EACH (entry, entries)
            VEC_PUSH(one->arena, *names, entry.name);
    }
}

static bool is_same_library(const Library *a, const Library *b) {
    return a && b ? same_file(a->node, b->node) : a == b;
}

static bool is_faulty(const Attempt *attempt, Host *host, const Library *library) {
    return is_unfit(fitness_of(host, inquiry_machine(attempt->inquiry), library));
}

/* In the caller's own shell, the other names of a copy that is being replaced are meant to follow it. */
static bool is_intended(const Process *old, const Plan *plan, const Library *was) {
    FOR_EACH (name, plan->repaired)
        if (is_same_library(search_winner(old, name), was))
            return true;
    return false;
}

SideEffects side_effects_of(const Attempt *before, World after, const Plan *plan, bool as_root) {
    Arena *arena = before->inquiry->arena;
    /* Root's change reaches people who do not have the caller's variables. */
    const Process *old =
        plain_process(before, before->world.host, as_root ? (Environment){0} : before->world.environment);
    const Process *new = plain_process(before, after.host, as_root ? (Environment){0} : after.environment);

    Strings names = what_if_edited_names(after.host);
    add_touched_names(old, new, &names);
    add_touched_names(new, old, &names);
    strings_sort_unique(&names);

    SideEffects effects = {0};
    FOR_EACH (name, names) {
        if (!is_library_name(name) || !starts_with(name, "lib"))
            continue;
        const Library *was = search_winner(old, name);
        const Library *is = search_winner(new, name);
        if (is_same_library(was, is))
            continue;
        effects.unsafe |= as_root && is && !is->resolution.root_only;
        /* A file that is moved aside takes its own full name with it. */
        bool moved = was && !is && streq(was->node->name, name) && !host_exists(after.host, was->node->path);
        bool worked =
            was && !moved && !is_faulty(before, old->host, was) && (as_root || !is_intended(old, plan, was));
        if (worked || (is && is_faulty(before, after.host, is)))
            VEC_PUSH(arena, effects.changed, name);
    }
    return effects;
}

bool resolves_alike(const Attempt *before, World after, const char *name) {
    return is_same_library(
        search_winner(plain_process(before, before->world.host, before->world.environment), name),
        search_winner(plain_process(before, after.host, after.environment), name));
}
