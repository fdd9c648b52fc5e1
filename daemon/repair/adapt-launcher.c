/* Repairs for a program that Jupyter, a desktop or a shell starts. */
#include "answer/finding.h"
#include "base/escape.h"
#include "base/path.h"
#include "repair/adapt-parts.h"
#include "repair/plan.h"
#include "target/desktop.h"
#include "target/kernelspec.h"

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
Hint as_kernelspec(const Inquiry *inquiry, const Hint *original, const char *home) {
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
                 change.files, .verified = original->verified};
    add_new_file(inquiry, &hint, path, text);
    return hint;
}

/* An entry of the user's own hides the system's of the same name. */
Hint as_desktop_entry(const Inquiry *inquiry, const Hint *original, const char *home) {
    Arena *arena = inquiry->arena;
    const char *entry = inquiry->question.target->desktop_entry;
    Change change = change_of(inquiry, original->actions, home);
    const char *text =
        desktop_entry_with(inquiry->host, entry, env_command(arena, change.variables, desktop_quote));
    if (!text || !fits_on_a_line(change.variables))
        return (Hint){0};

    const char *path = arena_printf(arena, "%s/.local/share/applications/%s", home, path_basename(entry));
    Hint hint = {arena_printf(arena, "Change %s in your own copy of its launcher, and start it again.",
                              describe_variables(arena, change.variables)),
                 change.files, .verified = original->verified};
    add_new_file(inquiry, &hint, path, text);
    return hint;
}

/* What was checked is the target's value with the change, whatever the shell that it is pasted into has. */
Hint for_a_new_start(const Inquiry *inquiry, Hint hint, const char *home) {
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
            arena, "%s To make it last, give the container that setting, as with `docker run -e`.",
            hint.summary);
    else if (!target->has_terminal && !strstr(command, HOME_PLACEHOLDER))
        hint.summary =
            arena_printf(arena, "%s A launcher reads no shell start-up file: put `%s` before its command.",
                         hint.summary, command);
    return hint;
}
