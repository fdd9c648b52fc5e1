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
    hint->needs_root = python->owner == OWNER_ROOT;
    const char *option = streq(verb, "uninstall") ? " -y" : "";
    /* With --user, the system's own files stay as they are, whatever the next option is called. */
    if (!*option && python->kind == PYTHON_SYSTEM && streq(python->prefix, "/usr"))
        option = " --user";
    if (python->is_managed)
        option = arena_printf(arena, "%s --break-system-packages", option);
    const char *tool = python->kind == PYTHON_UV
                           ? arena_printf(arena, "uv pip %s --python %s", verb, interpreter)
                           : arena_printf(arena, "%s -m pip %s%s", interpreter, verb, option);
    add_line(arena, hint, setting ? arena_printf(arena, "%s %s", setting, tool) : tool, words);
}

void hint_add_conda(Arena *arena, Hint *hint, const Python *python, const char *const *words) {
    hint->needs_root = python->owner == OWNER_ROOT;
    if (python->conda_tool)
        add_line(arena, hint,
                 arena_printf(arena, "%s install --prefix %s -c conda-forge", python->conda_tool,
                              shell_quote(arena, python->prefix)),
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

const char *torch_flavour_of(const Package *package) {
    const char *local = strchr(package->version, '+');
    bool is_pytorchs = matches_any(package->name, STRINGS("torch", "torchvision", "torchaudio"));
    return is_pytorchs && local &&
                   matches_any(local, STRINGS("+cpu", "+cu1[0-9][0-9]", "+rocm[0-9]*[0-9]", "+xpu"))
               ? local + 1
               : NULL;
}

const char *with_cuda_wheels(Arena *arena, const Package *package, unsigned cuda_major) {
    return package->facts->with_cuda
               ? text_replace(arena, package->facts->with_cuda, "%C", arena_printf(arena, "%u", cuda_major))
               : NULL;
}

/* A version such as 2.1+pt24cu121 comes from some index or file that only its user knows. */
Hint reinstall_package(Host *host, const Python *python, const Package *package) {
    Arena *arena = host_arena(host);
    const char *flavour = torch_flavour_of(package);
    const char *requirement = arena_printf(arena, "%s==%s", package->name, package->version);
    Hint hint = {0};
    if (is_condas(package))
        hint_add_conda(arena, &hint, python, STRINGS("--force-reinstall", conda_name_of(package->name)));
    else if (flavour)
        hint_add_pip(arena, &hint, python, NULL, "install",
                     STRINGS("--force-reinstall", "--no-deps", "--index-url", torch_index(arena, flavour),
                             requirement));
    else if (!strchr(package->version, '+') && !package->is_editable)
        hint_add_pip(arena, &hint, python, NULL, "install",
                     STRINGS("--force-reinstall", "--no-deps", requirement));
    return hint;
}
