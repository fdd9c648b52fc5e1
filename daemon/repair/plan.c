#include "repair/plan.h"

#include "base/escape.h"
#include "base/path.h"
#include "host/what-if.h"
#include "loader/ldconfig.h"

static bool fold_into(Arena *arena, Action *earlier, const Action *later) {
    if (action_equals(earlier, later))
        return true;
    if (!action_changes_variable(earlier) || !action_changes_variable(later) ||
        !streq(earlier->name, later->name))
        return false;
    if (earlier->kind != ACTION_PREPEND_VARIABLE || later->kind != ACTION_PREPEND_VARIABLE)
        return false;
    if (!strings_contain(text_split(arena, earlier->value, ":"), later->value))
        earlier->value = arena_printf(arena, "%s:%s", later->value, earlier->value);
    return true;
}

void plan_add(Arena *arena, Plan *plan, Action action) {
    for (size_t i = plan->actions.n; i-- > 0;) {
        Action *earlier = &plan->actions.items[i];
        if (fold_into(arena, earlier, &action))
            return;
        if (action_changes_variable(earlier) && streq_ptr(earlier->name, action.name))
            break;
    }

    size_t position = plan->actions.n;
    if (position > 0 && VEC_LAST(plan->actions).kind == ACTION_RUN_LDCONFIG)
        position--;
    VEC_INSERT(arena, plan->actions, position, action);
}

Plan plan_join(Arena *arena, const Plan *first, const Plan *second) {
    Plan joined = {0};
    const Plan *parts[] = {first, second};
    FOR_ROWS (part, parts) {
        FOR_EACH (action, (*part)->actions)
            plan_add(arena, &joined, action);
        FOR_EACH (description, (*part)->descriptions)
            strings_add(arena, &joined.descriptions, description);
        FOR_EACH (name, (*part)->repaired)
            strings_add(arena, &joined.repaired, name);
    }
    return joined;
}

const char *plan_summary(Arena *arena, const Plan *plan) {
    char *summary = arena_printf(arena, "%s.", strings_join(arena, plan->descriptions, "; "));
    if (summary[0] >= 'a' && summary[0] <= 'z')
        summary[0] = (char)(summary[0] - 'a' + 'A');
    return summary;
}

bool root_may_touch(Host *host, const Action *action) {
    Arena *arena = host_arena(host);
    if (!action->path)
        return true;

    /* A link that is replaced or moved is not followed, so only the way to it counts. */
    const char *directory = path_dirname(arena, action->path);
    bool follows = action->kind != ACTION_MAKE_LINK && action->kind != ACTION_MOVE_FILE;
    const Node *entry = host_entry(host, action->path);
    if (!host_resolve(host, follows ? action->path : directory).root_only || (entry && entry->uid != 0))
        return false;
    if (action->kind != ACTION_MAKE_LINK)
        return true;
    return host_resolve(host, path_is_absolute(action->value) ? action->value
                                                              : path_join(arena, directory, action->value))
        .root_only;
}

static bool change_file(Host *host, const Action *action, uid_t owner) {
    Arena *arena = host_arena(host);
    switch (action->kind) {
    case ACTION_MAKE_DIRECTORY:
        return what_if_make_directory(host, action->path, owner);
    case ACTION_MAKE_LINK:
        return what_if_make_link(host, action->path, action->value, owner);
    case ACTION_WRITE_FILE:
        return !host_entry(host, action->path) &&
               what_if_write_file(host, action->path,
                                  span_of_text(arena_printf(arena, "%s\n", action->value)), owner);
    case ACTION_MOVE_FILE:
        return what_if_move(host, action->path, action->value);
    case ACTION_COPY_FILE:
        return what_if_copy(host, action->path, action->value, owner);
    case ACTION_CHANGE_MODE:
        /* What a file would show once it is readable, we cannot know. */
        return streq(action->value, "a+x") &&
               what_if_add_mode(host, action->path, S_IXUSR | S_IXGRP | S_IXOTH);
    default:
        return false;
    }
}

Environment change_variable(Arena *arena, Environment environment, const Action *action) {
    const char *old = environment_get(environment, action->name);
    const char *value = action->value;
    if (action->kind == ACTION_PREPEND_VARIABLE && !is_empty(old))
        value = arena_printf(arena, "%s:%s", value, old);
    if (action->kind == ACTION_APPEND_VARIABLE && !is_empty(old))
        value = arena_printf(arena, "%s %s", old, value);
    return environment_with(arena, environment, action->name, value);
}

Action without_element(Arena *arena, Environment environment, const char *variable, const char *separators,
                       const char *unwanted) {
    Strings elements = text_split(arena, environment_get(environment, variable) ?: "", separators);
    Strings kept = {0};
    FOR_EACH (element, elements)
        if (!streq(path_strip_slashes(arena, element), unwanted))
            VEC_PUSH(arena, kept, element);
    if (kept.n == elements.n)
        return (Action){0};

    const char *rest = strings_join(arena, kept, ":");
    return (Action){*rest ? ACTION_SET_VARIABLE : ACTION_UNSET_VARIABLE, variable,
                    .value = *rest ? rest : NULL};
}

static Environment change_module(Arena *arena, Environment environment, const Action *action) {
    static const char variable[] = "LD_LIBRARY_PATH";
    Strings own = text_words(arena, arena_printf(arena, "%s:%s", action->value, action->path), ":");
    FOR_EACH (directory, own) {
        Action removal = without_element(arena, environment, variable, ":", directory);
        environment = removal.name ? change_variable(arena, environment, &removal) : environment;
    }
    if (action->kind == ACTION_UNLOAD_MODULE)
        return environment;
    const char *list = arena_printf(arena, "%s:%s:%s", action->value,
                                    environment_get(environment, variable) ?: "", action->path);
    return environment_with(arena, environment, variable,
                            strings_join(arena, text_words(arena, list, ":"), ":"));
}

static bool can_be_written_down(const Action *action) {
    return (!action->path || shell_can_quote(action->path)) &&
           (!action->value || shell_can_quote(action->value));
}

bool can_be_simulated(Actions actions) {
    FOR_EACH (action, actions)
        if (action.kind >= ACTION_INSTALL_PACKAGE || action.kind == ACTION_CHANGE_MODE ||
            action.kind == ACTION_CHANGE_TREE_MODE)
            return false;
    return actions.n > 0;
}

bool plan_simulate(Inquiry *inquiry, Actions actions, bool as_root, World *ret) {
    World world = {what_if_new(inquiry->host), inquiry->question.environment};
    uid_t owner = as_root ? 0 : host_options(inquiry->host)->caller;

    FOR_EACH (action, actions) {
        if (!can_be_written_down(&action) || (as_root && !root_may_touch(world.host, &action)))
            return false;
        if (action_changes_variable(&action))
            world.environment = change_variable(inquiry->arena, world.environment, &action);
        else if (action.kind == ACTION_LOAD_MODULE || action.kind == ACTION_UNLOAD_MODULE)
            world.environment = change_module(inquiry->arena, world.environment, &action);
        else if (action.kind == ACTION_RUN_LDCONFIG && inquiry_ldconfig_glibc(inquiry)->musl)
            continue;
        else if (action.kind == ACTION_RUN_LDCONFIG)
            ldconfig_run(world.host, inquiry_ldconfig_glibc(inquiry));
        else if (!change_file(world.host, &action, owner))
            return false;
    }
    *ret = world;
    return true;
}
