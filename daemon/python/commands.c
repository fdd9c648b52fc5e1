#include "python/commands.h"

#include "base/path.h"

static void add_order(Arena *arena, Hint *hint, const Python *python, Action action, Order order) {
    action.kind = order.removes ? ACTION_REMOVE_PACKAGE : ACTION_INSTALL_PACKAGE;
    action.path = python->prefix;
    action.setting = order.setting;
    FOR_STRINGS (option, order.options)
        VEC_PUSH(arena, action.words, option);
    FOR_STRINGS (package, order.packages)
        VEC_PUSH(arena, action.packages, package);
    VEC_PUSH(arena, hint->actions, action);
}

void hint_add_pip(Arena *arena, Hint *hint, const Python *python, Order order) {
    const char *interpreter = python->interpreter ?: path_join(arena, python->prefix, "bin/python");
    const char *verb = order.removes ? "uninstall" : "install";
    bool is_uv = python->kind == PYTHON_UV;
    Action action = action_running(arena, ACTION_INSTALL_PACKAGE,
                                   is_uv ? STRINGS("uv", "pip", verb, "--python", interpreter)
                                         : STRINGS(interpreter, "-m", "pip", verb));
    action.name = is_uv ? "uv" : "pip";
    if (!is_uv && order.removes)
        VEC_PUSH(arena, action.words, "-y");
    /* With --user, the system's own files stay as they are, whatever the next option is called. */
    if (!order.removes && python->kind == PYTHON_SYSTEM && streq(python->prefix, "/usr"))
        VEC_PUSH(arena, action.words, "--user");
    if (!is_uv && python->is_managed)
        VEC_PUSH(arena, action.words, "--break-system-packages");
    hint->needs_root = python->owner == OWNER_ROOT;
    add_order(arena, hint, python, action, order);
}

void hint_add_conda(Arena *arena, Hint *hint, const Python *python, Order order) {
    hint->needs_root = python->owner == OWNER_ROOT;
    if (!python->conda_tool)
        return;
    Action action = action_running(
        arena, ACTION_INSTALL_PACKAGE,
        STRINGS(python->conda_tool, "install", "--prefix", python->prefix, "-c", "conda-forge"));
    action.name = python->conda_tool;
    add_order(arena, hint, python, action, order);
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
        hint_add_conda(arena, &hint, python,
                       (Order){STRINGS(conda_name_of(package->name)), STRINGS("--force-reinstall")});
    else if (flavour)
        hint_add_pip(arena, &hint, python,
                     (Order){STRINGS(requirement), STRINGS("--force-reinstall", "--no-deps", "--index-url",
                                                           torch_index(arena, flavour))});
    else if (!strchr(package->version, '+') && !package->is_editable)
        hint_add_pip(arena, &hint, python,
                     (Order){STRINGS(requirement), STRINGS("--force-reinstall", "--no-deps")});
    return hint;
}

static Action reinstallation(Host *host, const PackageManager *manager, Owner owner) {
    Arena *arena = host_arena(host);
    if (owner.installer == INSTALLER_SYSTEM)
        return action_installing(arena, manager->reinstall, strings_of_one(arena, owner.package));
    bool is_pips = owner.installer == INSTALLER_PIP;
    const char *tool = is_pips ? "pip" : conda_tool_of(host, owner.top) ?: "conda";
    Action action =
        action_running(arena, ACTION_INSTALL_PACKAGE,
                       is_pips ? STRINGS("python3", "-m", "pip", "install", "--force-reinstall", "--no-deps")
                               : STRINGS(tool, "install", "--force-reinstall", "--prefix", owner.top));
    action.name = tool;
    action.path = is_pips ? NULL : owner.top;
    action.packages = strings_of_one(
        arena, is_pips ? arena_printf(arena, "%s==%s", owner.package, owner.version) : owner.package);
    return action;
}

Hint reinstall_owner(const Inquiry *inquiry, Owner owner, const char *relation) {
    Arena *arena = inquiry->arena;
    Host *host = inquiry->host;
    const PackageManager *manager = inquiry_package_manager(inquiry);
    if (!owner.package || (owner.installer == INSTALLER_SYSTEM && !manager))
        return (Hint){0};

    Hint hint = {.needs_root = owner.installer == INSTALLER_SYSTEM};
    hint.summary =
        arena_printf(arena, "Reinstall the package %s, which %s%s.", owner.package, relation,
                     owner.installer == INSTALLER_PIP ? ", with its Python environment active" : "");
    VEC_PUSH(arena, hint.actions, reinstallation(host, manager, owner));
    return hint;
}
