/* Repairs for a systemd service. */
#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "repair/adapt-parts.h"
#include "repair/plan.h"

static Action systemctl(const Inquiry *inquiry, ActionKind kind, const char *verb, const char *name) {
    Action action =
        action_running(inquiry->arena, kind,
                       inquiry->question.target->unit->is_users ? STRINGS("systemctl", "--user", verb, name)
                                                                : STRINGS("systemctl", verb, name));
    action.name = name;
    return action;
}

static void add_systemctl(const Inquiry *inquiry, Hint *hint) {
    if (!host_exists(inquiry->host, "/run/systemd/system"))
        return;
    VEC_PUSH(inquiry->arena, hint->actions, systemctl(inquiry, ACTION_RELOAD_UNITS, "daemon-reload", NULL));
    VEC_PUSH(inquiry->arena, hint->actions,
             systemctl(inquiry, ACTION_RESTART_UNIT, "restart", inquiry->question.target->unit->name));
}

Hint restart_hint(const Inquiry *inquiry) {
    const Target *target = inquiry->question.target;
    Hint hint = {arena_printf(inquiry->arena, "Start %s again, at a time that suits its work.",
                              target->unit ? target->unit->name : "the program")};
    if (target->unit) {
        hint.needs_root = !target->unit->is_users;
        add_systemctl(inquiry, &hint);
    }
    return hint;
}

/* Drop-ins apply in the order of their names, so this one has to follow `systemctl edit`'s and our earlier
 * ones. */
static const char *new_drop_in(const Inquiry *inquiry, const char *suffix) {
    const char *directory = inquiry->question.target->unit->drop_ins;
    const char *path = arena_printf(inquiry->arena, "%s/zz-gpulib.conf", directory);
    for (unsigned n = 2; host_entry(inquiry->host, path); n++)
        path = arena_printf(inquiry->arena, "%s/zz-gpulib_%u.conf", directory, n);
    return arena_printf(inquiry->arena, "%s%s", path, suffix);
}

static void add_drop_in(const Inquiry *inquiry, Hint *hint, const char *lines, const char *file_lines) {
    Arena *arena = inquiry->arena;
    const Unit *unit = inquiry->question.target->unit;
    hint->needs_root = !unit->is_users;
    VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = unit->drop_ins});
    if (*file_lines) {
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_WRITE_FILE, .path = new_drop_in(inquiry, ".env"), .value = file_lines});
        lines = arena_printf(arena, "%sEnvironmentFile=%s", lines, new_drop_in(inquiry, ".env"));
    }
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_WRITE_FILE, .path = new_drop_in(inquiry, ""),
                      .value = arena_printf(arena, "[Service]\n%s", lines)});
    add_systemctl(inquiry, hint);
}

Hint drop_in_hint(const Inquiry *inquiry, const char *lines, const char *purpose) {
    Hint hint = {arena_printf(inquiry->arena, "%s, by a drop-in for %s, and restart it.", purpose,
                              inquiry->question.target->unit->name)};
    add_drop_in(inquiry, &hint, lines, "");
    return hint;
}

static bool only_root_controls(const Inquiry *inquiry, const char *list, const char *before) {
    Strings known = text_words(inquiry->arena, before ? before : "", ":; ");
    Strings paths = text_words(inquiry->arena, list ? list : "", ":; ");
    FOR_EACH (path, paths)
        if (path_is_absolute(path) && !strings_contain(known, path) &&
            !host_resolve(inquiry->host, path).root_only)
            return false;
    return true;
}

/* A service must not come to load what some user can change. */
static bool is_safe_for_service(const Inquiry *inquiry, const Change *change) {
    FOR_EACH (action, change->files)
        if ((action.kind != ACTION_MAKE_DIRECTORY && action.kind != ACTION_MAKE_LINK) ||
            !root_may_touch(inquiry->host, &action))
            return false;
    FOR_EACH (variable, change->variables)
        if (!only_root_controls(inquiry, variable.value,
                                environment_get(inquiry->question.environment, variable.name)))
            return false;
    return true;
}

/* UnsetEnvironment= has the last word, and its list can only be written anew. */
static Buffer lifted_unsetting(const Inquiry *inquiry, Environment variables) {
    Arena *arena = inquiry->arena;
    Strings values = settings_list(arena, inquiry->question.target->unit->settings, "UnsetEnvironment");
    Strings names = unit_words(arena, strings_join(arena, values, " "));
    Strings kept = {0};
    FOR_EACH (name, names)
        if (!environment_get(variables, name))
            VEC_PUSH(arena, kept, unit_quote(arena, name));

    Buffer lines = {0};
    if (kept.n < names.n)
        buffer_add(arena, &lines, "UnsetEnvironment=\n");
    if (kept.n < names.n && kept.n > 0)
        buffer_add(arena, &lines,
                   arena_printf(arena, "UnsetEnvironment=%s\n", strings_join(arena, kept, " ")));
    return lines;
}

/* Whether that user is to be trusted with the service is not for a pasted line to decide. */
static Hint left_to_administrator(const Inquiry *inquiry, const Change *change) {
    const Target *target = inquiry->question.target;
    const Variable *variable =
        change->files.n == 0 && change->variables.n == 1 ? change->variables.items : NULL;
    const Node *first =
        variable && variable->value
            ? host_resolve(inquiry->host, text_split(inquiry->arena, variable->value, ":").items[0]).node
            : NULL;
    if (!first || first->uid == 0 || first->uid != target->identity.user)
        return (Hint){0};
    return (Hint){arena_printf(inquiry->arena,
                               "The service runs as the owner of that directory. If that is meant, add "
                               "Environment=%s under [Service] with `systemctl edit %s`.",
                               unit_quote(inquiry->arena, arena_printf(inquiry->arena, "%s=%s",
                                                                       variable->name, variable->value)),
                               target->unit->name),
                  .needs_root = true};
}

static const char *in_units_place(const Inquiry *inquiry, const char *text) {
    if (!text || inquiry->question.target->unit->is_users)
        return text;
    return text_replace(inquiry->arena, text, HOME_PLACEHOLDER "/.local", "/usr/local");
}

Hint as_drop_in(const Inquiry *inquiry, const Hint *original, const char *home) {
    Arena *arena = inquiry->arena;
    const Unit *unit = inquiry->question.target->unit;
    Actions actions = {0};
    FOR_EACH (action, original->actions) {
        action.path = in_units_place(inquiry, action.path);
        action.value = in_units_place(inquiry, action.value);
        VEC_PUSH(arena, actions, action);
    }
    Change change = change_of(inquiry, actions, home);
    if (!fits_on_a_line(change.variables))
        return (Hint){0};
    if (!unit->is_users && !is_safe_for_service(inquiry, &change))
        return left_to_administrator(inquiry, &change);

    Buffer lines = lifted_unsetting(inquiry, change.variables);
    Buffer file_lines = {0};
    FOR_EACH (variable, change.variables) {
        if (!variable.value)
            buffer_add(arena, &lines, arena_printf(arena, "UnsetEnvironment=%s\n", variable.name));
        else if (strings_contain(unit->set_by_files, variable.name))
            buffer_add(
                arena, &file_lines,
                arena_printf(arena, "%s=%s\n", variable.name, environment_file_quote(arena, variable.value)));
        else
            buffer_add(
                arena, &lines,
                arena_printf(arena, "Environment=%s\n",
                             unit_quote(arena, arena_printf(arena, "%s=%s", variable.name, variable.value))));
    }

    Hint hint = {arena_printf(arena, "Change %s for %s alone, by a drop-in, and restart it.",
                              describe_variables(arena, change.variables), unit->name),
                 change.files, .verified = original->verified && !unit->has_start_script};
    if (unit->has_start_script)
        hint.summary =
            arena_printf(arena, "%s If its command sets that too, change it there instead.", hint.summary);
    add_drop_in(inquiry, &hint, buffer_text(&lines), buffer_text(&file_lines));
    return hint;
}
