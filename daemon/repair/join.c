/* The steps of two hints as those of one. */
#include "base/escape.h"
#include "repair/plan.h"

/* Two versions of one library would register their directories in a file of the same name. */
static Action without_collision(Arena *arena, Actions earlier, Action action) {
    FOR_EACH (other, earlier)
        if (action.kind == ACTION_WRITE_FILE && other.kind == ACTION_WRITE_FILE &&
            streq(other.path, action.path) && !streq(other.value, action.value) &&
            matches_any(action.path, STRINGS("/etc/ld.so.conf.d/*.conf")))
            action.path =
                arena_printf(arena, "%.*s-2.conf", (int)(strlen(action.path) - strlen(".conf")), action.path);
    return action;
}

/* A second `pip install --target` would skip the directory that the first has made. */
static bool extend_installation(Arena *arena, Actions earlier, const Action *action) {
    for (size_t i = 0; action->kind == ACTION_INSTALL_PACKAGE && i < earlier.n; i++) {
        Action *first = &earlier.items[i];
        Action alike = *action;
        alike.packages = VEC_CLONE(first->packages);
        if (!action_equals(first, &alike))
            continue;
        FOR_EACH (package, action->packages)
            strings_add(arena, &alike.packages, package);
        *first = alike;
        return true;
    }
    return false;
}

Actions plans_join(Arena *arena, Actions first, Actions second) {
    Plan plan = {0};
    FOR_EACH (action, first)
        VEC_PUSH(arena, plan.actions, action);
    FOR_EACH (action, second)
        if (!extend_installation(arena, plan.actions, &action))
            plan_add(arena, &plan, without_collision(arena, plan.actions, action));
    return plan.actions;
}
