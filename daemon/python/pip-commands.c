/* Tried on 2026-12-31 with pip 23.0 and uv 0.12. */
#include "python/pip-commands.h"

#include <limits.h>

#include "answer/finding.h"
#include "base/path.h"
#include "host/control.h"
#include "host/text-excerpt.h"
#include "loader/program.h"
#include "python/conda-commands.h"

#define PYPI "https://pypi.org/simple"

enum {
    LOCK_BYTES_MAX = 32 << 20,
};

const char *torch_index(Arena *arena, const char *flavour) {
    return arena_printf(arena, "https://download.pytorch.org/whl/%s", flavour);
}

const char *torch_flavour_of(const Package *package) {
    const char *local = strchr(package->version, '+');
    bool is_pytorchs = matches_any(package->name, STRINGS("torch", "torchvision", "torchaudio"));
    return is_pytorchs && local &&
                   matches_any(local, STRINGS("+cpu", "+cu1[0-9][0-9]", "+rocm[0-9]*[0-9]", "+xpu"))
               ? local + 1
               : NULL;
}

bool is_distributions(const Package *package) {
    return starts_with(package->site, "/usr/lib") && !matches_any(package->installer, STRINGS("pip", "uv"));
}

bool is_in_user_site(const Inquiry *inquiry, const Package *package) {
    Arena *arena = inquiry->arena;
    const char *base = path_dirname(arena, path_dirname(arena, path_dirname(arena, package->site)));
    return ends_with(package->site, "/site-packages") &&
           (ends_with(base, "/.local") ||
            streq_ptr(base, python_user_base(arena, inquiry->question.environment)));
}

static bool is_before_own_site(const Python *python, const char *site) {
    FOR_EACH (other, python->sites)
        if (streq(other, site) || path_below(other, python->prefix))
            return !path_below(other, python->prefix);
    return false;
}

static bool has_pip(Host *host, const Python *python) {
    FOR_EACH (site, python->sites)
        if (host_exists(host, path_join(host_arena(host), site, "pip")))
            return true;
    return false;
}

/* An image's last stage often has an environment of uv's, and no uv. */
static bool takes_uv(const Inquiry *inquiry, const Python *python, const Package *package) {
    const char *installer = package ? package->installer : "";
    bool is_there = program_on_path(inquiry->host, "uv", inquiry->question.environment);
    if (!has_pip(inquiry->host, python))
        return python->kind == PYTHON_UV || streq(installer, "uv") ||
               (is_there && python->kind != PYTHON_SYSTEM);
    return is_there && (streq(installer, "uv") || (python->kind == PYTHON_UV && !streq(installer, "pip")));
}

/* That of the project whose environment this is, or NULL. */
static const char *uv_lock_of(Host *host, const Python *python) {
    const char *lock = path_join(host_arena(host), path_dirname(host_arena(host), python->prefix), "uv.lock");
    return python->kind == PYTHON_UV && ends_with(python->prefix, "/.venv") && host_exists(host, lock) ? lock
                                                                                                       : NULL;
}

static bool has_option(Order order, const char *wanted) {
    FOR_STRINGS (option, order.options)
        if (streq(option, wanted))
            return true;
    return false;
}

static const char *name_in(Arena *arena, const char *requirement) {
    return package_normal_name(arena, arena_strndup(arena, requirement, strcspn(requirement, "[=<>~! ")));
}

/* JAX's plugins are ordered as "jax". */
static bool is_ordered(Arena *arena, Order order, const Package *package) {
    FOR_STRINGS (requirement, order.packages) {
        const char *name = name_in(arena, requirement);
        if (package_facts(name) == package->facts ||
            starts_with(package->name, arena_printf(arena, "%s-", name)))
            return true;
    }
    return false;
}

/* To satisfy a new package, pip replaces a framework by another release and build. Once that is named, pip
 * keeps it and the wheels that it requires, or refuses. NVIDIA's wheels require none but each other. */
static Strings pins_for(Host *host, const Python *python, Order order) {
    Arena *arena = host_arena(host);
    bool may_reach_framework = false;
    FOR_STRINGS (requirement, order.packages)
        may_reach_framework |= !is_library_wheel(name_in(arena, requirement));
    Strings pins = {0};
    if (order.removes || !may_reach_framework || has_option(order, "--no-deps"))
        return pins;
    Packages packages = packages_of(host, python);
    FOR_EACH (package, packages)
        if ((package->facts->libraries || package->facts->released_with) && !package->is_editable &&
            !is_ordered(arena, order, package) && package_has_gpu_code(host, package))
            VEC_PUSH(arena, pins, arena_printf(arena, "%s==%s", package->name, package->version));
    return pins;
}

/* A new package for the system's Python goes to the user's site, which leaves the system's files alone. */
static bool goes_to_user_site(const Inquiry *inquiry, const Python *python, const Package *package) {
    if (package && !is_distributions(package))
        return is_in_user_site(inquiry, package) && !streq(path_basename(python->prefix), ".local");
    return python->kind == PYTHON_SYSTEM && streq(python->prefix, "/usr");
}

static bool needs_root_for(Host *host, const Python *python, const Package *package) {
    if (python->kind != PYTHON_SYSTEM)
        return python->owner == OWNER_ROOT;
    const Node *site = package ? host_directory(host, package->site) : NULL;
    return site && site->uid == 0 && !caller_may_write(host, site);
}

static Action pip_command(const Inquiry *inquiry, Hint *hint, const Python *python, Order order) {
    Arena *arena = inquiry->arena;
    const char *interpreter = python->interpreter ?: path_join(arena, python->prefix, "bin/python");
    const char *verb = order.removes ? "uninstall" : "install";
    bool for_user = goes_to_user_site(inquiry, python, order.beside);
    /* uv knows no user's site. */
    bool is_uv = !for_user && takes_uv(inquiry, python, order.beside);
    if (!is_uv && python->kind != PYTHON_SYSTEM && !has_pip(inquiry->host, python) &&
        !hint_has_action(hint, ACTION_MANAGE_PACKAGES)) {
        Action setup = action_running(arena, ACTION_MANAGE_PACKAGES, STRINGS(interpreter, "-m", "ensurepip"));
        setup.path = python->prefix;
        VEC_PUSH(arena, hint->actions, setup);
    }

    Action action = action_running(arena, ACTION_INSTALL_PACKAGE,
                                   is_uv ? STRINGS("uv", "pip", verb, "--python", interpreter)
                                         : STRINGS(interpreter, "-m", "pip", verb));
    action.name = is_uv ? "uv" : "pip";
    if (!is_uv && order.removes)
        VEC_PUSH(arena, action.words, "-y");
    if (for_user && !order.removes)
        VEC_PUSH(arena, action.words, "--user");
    if (python->is_managed)
        VEC_PUSH(arena, action.words, "--break-system-packages");

    if (order.beside && !is_distributions(order.beside) && (for_user || python->kind == PYTHON_SYSTEM))
        action.value = order.beside->site;
    else if (for_user)
        action.value = HOME_PLACEHOLDER "/.local";
    hint->needs_root = !for_user && needs_root_for(inquiry->host, python, order.beside);
    return action;
}

/* Returns whether it could. A directory on PYTHONPATH would take --target, which replaces whole directories,
 * and so the one that NVIDIA's wheels share. */
static bool add_pip_order(const Inquiry *inquiry, Hint *hint, const Python *python, Order order) {
    Arena *arena = inquiry->arena;
    const Package *beside = order.beside;
    bool for_user = goes_to_user_site(inquiry, python, beside);
    if (beside && !for_user && is_before_own_site(python, beside->site)) {
        hint_add_remark(arena, hint,
                        arena_printf(arena,
                                     "Do that in %s, which is outside the environment and is read before it.",
                                     beside->site));
        return false;
    }
    if (is_pixis(python) && !for_user) {
        hint_add_remark(arena, hint, "Make that change in pixi's manifest.");
        return false;
    }

    Strings requirements = pins_for(inquiry->host, python, order);
    FOR_STRINGS (requirement, order.packages)
        VEC_PUSH(arena, requirements, requirement);
    VEC_PUSH(arena, requirements, NULL);
    order.packages = requirements.items;
    hint_add_order(arena, hint, python, pip_command(inquiry, hint, python, order), order);
    return true;
}

void hint_add_pip(const Inquiry *inquiry, Hint *hint, const Python *python, Order order) {
    if (add_pip_order(inquiry, hint, python, order) && uv_lock_of(inquiry->host, python))
        hint_add_remark(
            inquiry->arena, hint,
            "Make the same change in pyproject.toml, or `uv sync` and `uv run` will take it back.");
}

/* The index or the directory that uv's lock file has for this release, or NULL. `uv sync` itself would need
 * the extras and groups that were chosen, which nothing records. */
static const char *locked_source(Host *host, const Python *python, const Package *package) {
    Arena *arena = host_arena(host);
    _cleanup_(arena_done) Arena scratch = {0};
    const char *lock = uv_lock_of(host, python);
    TextExcerpt sources = {"sources", LOCK_BYTES_MAX, keep_lines_starting_with,
                           STRINGS("[[package]]", "name = ", "version = ", "source = { registry = ")};
    const char *text = NULL;
    if (!lock || host_read_abridged(host, &scratch, lock, sources, &text) < 0)
        return NULL;
    const char *head = arena_printf(&scratch, "\nname = \"%s\"\nversion = \"%s\"\nsource = { registry = \"",
                                    package->name, package->version);
    const char *source = starts_with(strstr(text, head) ?: "", head);
    if (!source)
        return NULL;
    source = arena_strndup(arena, source, MIN(strcspn(source, "\"\n"), PATH_MAX));
    return strstr(source, "://") || path_is_absolute(source)
               ? source
               : path_join(arena, path_dirname(arena, lock), source);
}

/* What stands for the installed release in a command, or NULL. A version such as 2.1+pt24cu121 comes from
 * some index that only its user knows, and a checkout may have changed. */
static const char *requirement_for(Host *host, const Package *package, bool has_source) {
    PackageOrigin origin = package_origin(host, package);
    if (origin.is_direct || package->is_editable)
        return origin.archive;
    return has_source || !strchr(package->version, '+')
               ? arena_printf(host_arena(host), "%s==%s", package->name, package->version)
               : NULL;
}

/* A virtual environment may get the package from the Python that it was made from. */
static const Python *environment_with_package(const Inquiry *inquiry, const Python *python,
                                              const Package *package) {
    const Python *other = path_below(package->site, python->prefix) || is_in_user_site(inquiry, package)
                              ? NULL
                              : python_around(inquiry->host, package->info, (Environment){0}, NULL);
    return other && path_below(package->site, other->prefix) ? other : python;
}

void hint_add_pip_reinstall(const Inquiry *inquiry, Hint *hint, const Python *python,
                            const Package *package) {
    Arena *arena = inquiry->arena;
    Host *host = inquiry->host;
    python = environment_with_package(inquiry, python, package);
    if (is_pixis(python) && path_below(package->site, python->prefix)) {
        hint_add_pixi_reinstall(host, hint, python, package->name);
        return;
    }

    const char *flavour = torch_flavour_of(package);
    const char *source = locked_source(host, python, package) ?: flavour ? torch_index(arena, flavour) : NULL;
    const char *requirement = requirement_for(host, package, source);
    if (!requirement) {
        hint_add_remark(arena, hint,
                        "Take it from where it came, since no index is known to have this build.");
        return;
    }

    /* pip refuses to replace a package that has no list of files. */
    bool is_listed = !ends_with(package->info, ".dist-info") ||
                     host_exists(host, path_join(arena, package->info, "RECORD")) ||
                     takes_uv(inquiry, python, package);
    Strings options = strings_of_one(arena, is_listed ? "--force-reinstall" : "--ignore-installed");
    VEC_PUSH(arena, options, "--no-deps");
    if (source && !streq(source, PYPI))
        FOR_STRINGS (word, path_is_absolute(source) ? STRINGS("--no-index", "--find-links", source)
                                                    : STRINGS("--index-url", source))
            VEC_PUSH(arena, options, word);
    /* Such a package is compiled as it is installed, and by default for the CPU. */
    const GpuBuild *build = gpu_build_of(package->name);
    Variable setting = build && package_has_gpu_code(host, package) ? build->setting : (Variable){0};
    if (setting.name)
        VEC_PUSH(arena, options, "--no-cache-dir");
    VEC_PUSH(arena, options, NULL);
    add_pip_order(inquiry, hint, python,
                  (Order){STRINGS(requirement), options.items, setting, .beside = package});
}
