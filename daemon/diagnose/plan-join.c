/* The steps of two hints as those of one. */
#include "base/escape.h"
#include "diagnose/plan.h"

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

/* The command without its packages, or NULL if they are not its last words. */
static const char *installer_of(Arena *arena, const Action *action) {
    if (action->kind != ACTION_INSTALL_PACKAGE || !action->name)
        return NULL;
    Strings packages = text_words(arena, action->name, " ");
    for (size_t i = 0; i < packages.n; i++)
        packages.items[i] = shell_quote(arena, packages.items[i]);
    const char *tail = arena_printf(arena, " %s", strings_join(arena, packages, " "));
    return ends_with(action->value, tail)
               ? arena_strndup(arena, action->value, strlen(action->value) - strlen(tail))
               : NULL;
}

/* A second `pip install --target` would skip the directory that the first has made. */
static bool extend_installation(Arena *arena, Actions earlier, const Action *action) {
    const char *installer = installer_of(arena, action);
    for (Action *first = earlier.items; installer && first < earlier.items + earlier.n; first++) {
        if (!streq_ptr(installer_of(arena, first), installer))
            continue;
        Strings packages = text_words(arena, action->name, " ");
        FOR_EACH (package, packages) {
            if (strings_contain(text_words(arena, first->name, " "), package))
                continue;
            first->name = arena_printf(arena, "%s %s", first->name, package);
            first->value = arena_printf(arena, "%s %s", first->value, shell_quote(arena, package));
        }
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
