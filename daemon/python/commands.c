#include "python/commands.h"

#include "base/escape.h"
#include "base/path.h"

static void add_line(Arena *arena, Hint *hint, const char *tool, const char *const *words) {
    Buffer line = {0};
    const char *last = NULL;
    buffer_add(arena, &line, tool);
    FOR_STRINGS (word, words) {
        buffer_add(arena, &line, arena_printf(arena, " %s", shell_quote(arena, word)));
        last = word;
    }
    bool installs = !strstr(tool, " uninstall");
    VEC_PUSH(arena, hint->actions,
             (Action){installs ? ACTION_INSTALL_PACKAGE : ACTION_RUN_COMMAND, installs ? last : NULL,
                      .value = buffer_text(&line)});
}

void hint_add_pip(Arena *arena, Hint *hint, const Python *python, const char *setting, const char *verb,
                  const char *const *words) {
    const char *interpreter =
        shell_quote(arena, python->interpreter ?: path_join(arena, python->prefix, "bin/python"));
    const char *option = streq(verb, "uninstall") ? " -y" : "";
    if (!*option && python->kind == PYTHON_SYSTEM && streq(python->prefix, "/usr"))
        option = " --user";
    const char *tool = python->kind == PYTHON_UV
                           ? arena_printf(arena, "uv pip %s --python %s", verb, interpreter)
                           : arena_printf(arena, "%s -m pip %s%s", interpreter, verb, option);
    add_line(arena, hint, setting ? arena_printf(arena, "%s %s", setting, tool) : tool, words);
}

void hint_add_conda(Arena *arena, Hint *hint, const Python *python, const char *const *words) {
    add_line(
        arena, hint,
        arena_printf(arena, "conda install --prefix %s -c conda-forge", shell_quote(arena, python->prefix)),
        words);
}

const char *torch_index(Arena *arena, const char *flavour) {
    return arena_printf(arena, "https://download.pytorch.org/whl/%s", flavour);
}

const char *public_version(Arena *arena, const Package *package) {
    return arena_strndup(arena, package->version, strcspn(package->version, "+"));
}

bool is_condas(const Package *package) {
    return streq(package->installer, "conda");
}

bool is_distributions(const Package *package) {
    return starts_with(package->site, "/usr/lib") && !matches_any(package->installer, STRINGS("pip", "uv"));
}

Hint reinstall_package(Host *host, const Python *python, const Package *package) {
    Arena *arena = host_arena(host);
    const char *flavour = starts_with(package->name, "torch") ? strchr(package->version, '+') : NULL;
    const char *requirement = arena_printf(arena, "%s==%s", package->name, package->version);
    Hint hint = {0};
    if (is_condas(package))
        hint_add_conda(
            arena, &hint, python,
            STRINGS("--force-reinstall", streq(package->name, "torch") ? "pytorch" : package->name));
    else if (flavour)
        hint_add_pip(arena, &hint, python, NULL, "install",
                     STRINGS("--force-reinstall", "--no-deps", "--index-url", torch_index(arena, flavour + 1),
                             requirement));
    else
        hint_add_pip(arena, &hint, python, NULL, "install",
                     STRINGS("--force-reinstall", "--no-deps", requirement));
    return hint;
}
