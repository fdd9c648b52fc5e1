#include "repair/adapt.h"

#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "host/what-if.h"
#include "repair/plan.h"
#include "repair/simulate.h"
#include "repair/verify.h"
#include "target/desktop.h"
#include "target/kernelspec.h"

/* A hint's actions, parted into the changes to files and the environment that the others give. */
typedef struct Change {
    Actions files;
    Environment variables; /* a NULL value unsets one */
} Change;

/* `home` takes the place of HOME_PLACEHOLDER, here and below. */
static const char *with_home(Arena *arena, const char *text, const char *home) {
    return text ? text_replace(arena, text, HOME_PLACEHOLDER, home) : NULL;
}

static Change change_of(const Inquiry *inquiry, Actions actions, const char *home) {
    Arena *arena = inquiry->arena;
    Change change = {0};
    Environment environment = inquiry->question.environment;
    Strings names = {0};
    FOR_EACH (action, actions) {
        action.path = with_home(arena, action.path, home);
        action.value = with_home(arena, action.value, home);
        if (action_changes_variable(&action)) {
            environment = change_variable(arena, environment, &action);
            strings_add(arena, &names, action.name);
        } else {
            VEC_PUSH(arena, change.files, action);
        }
    }
    FOR_EACH (name, names)
        VEC_PUSH(arena, change.variables, (Variable){name, environment_get(environment, name)});
    return change;
}

static bool fits_on_a_line(Environment variables) {
    FOR_EACH (variable, variables)
        if (variable.value && strpbrk(variable.value, "\r\n"))
            return false;
    return true;
}

static const char *describe_variables(Arena *arena, Environment variables) {
    Strings names = {0};
    FOR_EACH (variable, variables)
        VEC_PUSH(arena, names, variable.name);
    return strings_summarize(arena, names, names.n);
}

/* Repairs for a systemd service. */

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

static Hint as_drop_in(const Inquiry *inquiry, const Hint *original, const char *home) {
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
                 change.files, .goals = original->goals};
    if (unit->has_start_script)
        hint.summary =
            arena_printf(arena, "%s If its command sets that too, change it there instead.", hint.summary);
    add_drop_in(inquiry, &hint, buffer_text(&lines), buffer_text(&file_lines));
    return hint;
}

/* Repairs for a program that Jupyter, a desktop or a shell starts. */

static const char *env_command(Arena *arena, Environment variables,
                               const char *(*quote)(Arena *, const char *)) {
    Strings words = {0};
    FOR_EACH (variable, variables) {
        if (variable.value)
            VEC_PUSH(arena, words, quote(arena, arena_printf(arena, "%s=%s", variable.name, variable.value)));
        else
            VEC_INSERT(arena, words, 0, arena_printf(arena, "-u %s", variable.name));
    }
    return arena_printf(arena, "env %s", strings_join(arena, words, " "));
}

static void add_new_file(const Inquiry *inquiry, Hint *hint, const char *path, const char *text) {
    Arena *arena = inquiry->arena;
    if (host_entry(inquiry->host, path))
        VEC_PUSH(arena, hint->actions,
                 (Action){ACTION_MOVE_FILE, .path = path,
                          .value = host_unused_path(inquiry->host, path, ".disabled")});
    else
        VEC_PUSH(arena, hint->actions, (Action){ACTION_MAKE_DIRECTORY, .path = path_dirname(arena, path)});
    VEC_PUSH(arena, hint->actions, (Action){ACTION_WRITE_FILE, .path = path, .value = text});
}

/* A kernelspec of the user's own hides the system's of the same name. */
static Hint as_kernelspec(const Inquiry *inquiry, const Hint *original, const char *home) {
    Arena *arena = inquiry->arena;
    const Target *target = inquiry->question.target;
    Change change = change_of(inquiry, original->actions, home);
    const char *variables = describe_variables(arena, change.variables);
    const char *text =
        target->kernelspec ? kernelspec_with(inquiry->host, target->kernelspec, change.variables) : NULL;
    if (!text) {
        Hint hint = {
            arena_printf(arena, "Make a kernelspec that starts with this %s, and switch the notebook to it.",
                         variables),
            change.files};
        Action install =
            action_running(arena, ACTION_RUN_COMMAND,
                           STRINGS(target->program, "-m", "ipykernel", "install", "--user", "--name", "gpu"));
        FOR_EACH (variable, change.variables)
            FOR_STRINGS (word, STRINGS("--env", variable.name, variable.value ?: ""))
                VEC_PUSH(arena, install.words, word);
        VEC_PUSH(arena, hint.actions, install);
        return hint;
    }

    const Node *directory = host_directory(inquiry->host, path_dirname(arena, target->kernelspec));
    const char *path =
        directory->uid == target->identity.user
            ? target->kernelspec
            : arena_printf(arena, "%s/.local/share/jupyter/kernels/%s/kernel.json", home, directory->name);
    Hint hint = {arena_printf(arena,
                              "Change %s in the kernelspec, then shut the kernel down and start it again.",
                              variables),
                 change.files, .goals = original->goals};
    add_new_file(inquiry, &hint, path, text);
    return hint;
}

/* An entry of the user's own hides the system's of the same name. */
static Hint as_desktop_entry(const Inquiry *inquiry, const Hint *original, const char *home) {
    Arena *arena = inquiry->arena;
    const char *entry = inquiry->question.target->desktop_entry;
    Change change = change_of(inquiry, original->actions, home);
    const char *text =
        desktop_entry_with(inquiry->host, entry, env_command(arena, change.variables, desktop_quote));
    if (!text || !fits_on_a_line(change.variables))
        return (Hint){0};

    const char *path = desktop_entry_in_home(arena, entry, home);
    Hint hint = {arena_printf(arena, "Change %s in your own copy of its launcher, and start it again.",
                              describe_variables(arena, change.variables)),
                 change.files, .goals = original->goals};
    add_new_file(inquiry, &hint, path, text);
    return hint;
}

/* What was checked is the target's value with the change, whatever the shell that it is pasted into has. */
static Hint for_a_new_start(const Inquiry *inquiry, Hint hint, const char *home) {
    Arena *arena = inquiry->arena;
    const Target *target = inquiry->question.target;
    Change change = change_of(inquiry, hint.actions, home);
    hint.actions = change.files;
    FOR_EACH (variable, change.variables)
        VEC_PUSH(arena, hint.actions,
                 (Action){variable.value ? ACTION_SET_VARIABLE : ACTION_UNSET_VARIABLE, variable.name,
                          .value = variable.value});

    const char *command = env_command(arena, change.variables, shell_quote);
    hint.summary = arena_printf(arena, "%s Then start the program again from there.", hint.summary);
    if (target->foreign)
        hint.summary = arena_printf(
            arena, "%s %s", hint.summary,
            container_words(arena, inquiry_machine(inquiry)->container, KEEP_VARIABLE, (ContainerBlanks){0}));
    else if (!target->has_terminal && !strstr(command, HOME_PLACEHOLDER))
        hint.summary =
            arena_printf(arena, "%s A launcher reads no shell start-up file: put `%s` before its command.",
                         hint.summary, command);
    return hint;
}

static Hint adapt_to_target(const Inquiry *inquiry, Hint hint) {
    const Target *target = inquiry->question.target;
    const char *home = environment_get(target->environment, "HOME");
    if (is_empty(home) || !path_is_absolute(home))
        home = HOME_PLACEHOLDER;
    if (!hint_changes_variables(&hint)) {
        if (hint.actions.n > 0 && target->pid)
            hint.summary = arena_printf(inquiry->arena, "%s Then start %s again.", hint.summary,
                                        target->unit ? target->unit->name : "the program");
        return hint;
    }
    if (target->unit)
        return as_drop_in(inquiry, &hint, home);
    if (target->is_notebook && !target->foreign && !streq(home, HOME_PLACEHOLDER)) {
        Hint adapted = as_kernelspec(inquiry, &hint, home);
        if (hint_has_action(&hint, ACTION_INSTALL_PACKAGE))
            adapted.summary = arena_printf(inquiry->arena, "Install it. %s", adapted.summary);
        return adapted;
    }
    Hint by_launcher = target->desktop_entry && !streq(home, HOME_PLACEHOLDER)
                           ? as_desktop_entry(inquiry, &hint, home)
                           : (Hint){0};
    return by_launcher.summary ? by_launcher : for_a_new_start(inquiry, hint, home);
}

void adapt_hints(const Inquiry *inquiry, Finding *finding) {
    const Target *target = inquiry->question.target;
    Hints hints = {0};
    size_t n_undone = 0;
    FOR_EACH (original, finding->hints) {
        Hint hint = target ? adapt_to_target(inquiry, original) : original;
        verify(&hint);
        bool is_drop_in = target && target->unit && hint_changes_variables(&original);
        bool goes_first =
            target && (target->unit || target->is_notebook) && hint_changes_variables(&original) &&
            original.verified &&
            (finding->cause == CAUSE_ENVIRONMENT_DIFFERS || finding->cause == CAUSE_NOT_ON_SEARCH_PATH);
        hint.in_target = host_options(inquiry->host)->foreign && !is_drop_in && !hint.is_for_host &&
                         !cause_has(finding->cause, TRAIT_OUTSIDE_CONTAINERS);
        /* A later drop-in has the last word. What a start script does is merely not known. */
        bool is_undone = is_drop_in && original.verified && hint.goals.n > 0 && !hint.verified &&
                         !target->unit->has_start_script;
        if (is_undone) {
            VEC_PUSH(inquiry->arena, hints, hint);
            n_undone++;
        } else if (hint.summary) {
            VEC_INSERT(inquiry->arena, hints, goes_first ? 0 : hints.n - n_undone, hint);
        }
    }

    /* Outside a shell, what lasts is better than what needs no root. */
    if (target && !target->unit && !target->is_notebook && !target->has_terminal && hints.n > 1 &&
        finding->cause == CAUSE_ENVIRONMENT_DIFFERS && hints.items[1].needs_root && hints.items[1].verified) {
        Hint by_root = hints.items[1];
        hints.items[1] = hints.items[0];
        hints.items[0] = by_root;
    }
    finding->hints = hints;
    if (hints.n == 0 && target)
        finding_add_hint(inquiry->arena, finding, true,
                         "Install %s in a place that only root can write to, such as /opt, and ask again.",
                         finding->library);
}
