#include "index/python-environment.h"

#include <strings.h>

#include "base/path.h"
#include "formats/python-metadata.h"
#include "host/control.h"
#include "host/text-excerpt.h"
#include "loader/program.h"

#define VENV_SETTINGS "pyvenv.cfg"

enum {
    HISTORY_BYTES_MAX = 1 << 20,
    SITES_MAX = 256,
};

static bool has(Host *host, const char *directory, const char *name) {
    return host_exists(host, path_join(host_arena(host), directory, name));
}

static bool is_environment(Host *host, const char *directory) {
    return has(host, directory, VENV_SETTINGS) || has(host, directory, "conda-meta");
}

static bool is_interpreter(Host *host, const char *path) {
    const ElfFile *elf = library_open(host, path, ELF_HEADERS).elf;
    return elf && !elf->defect && elf_is_program(elf);
}

/* "3.11" for a name such as python3.11, or NULL. */
static const char *version_in(Arena *arena, const char *name) {
    const char *version = starts_with(name, "python");
    return version && matches_any(version, STRINGS("[23].[0-9]*"))
               ? arena_strndup(arena, version, strspn(version, DIGITS ".t"))
               : NULL;
}

const char *interpreter_version(Host *host, const Python *python) {
    const Node *file = python->interpreter ? host_resolve(host, python->interpreter).node : NULL;
    return file ? version_in(host_arena(host), file->name) : NULL;
}

static const char *find_version(Host *host, const Python *python) {
    Arena *arena = host_arena(host);
    const char *version = interpreter_version(host, python);
    Strings sites = host_glob_in(host, python->prefix, "lib*/python[23].*/site-packages");
    FOR_EACH (site, sites)
        if (version && strstr(site, arena_printf(arena, "/python%s/", version)))
            return version;
    /* After an upgrade of the system's Python, the packages are still where they were put. */
    if (sites.n > 0 && (!version || python->kind != PYTHON_SYSTEM))
        return version_in(arena, path_basename(path_dirname(arena, VEC_LAST(sites))));
    return version;
}

/* Returns whether it is a directory that was not on the list yet. */
static bool add_to_path(Host *host, Python *python, const char *path) {
    const Node *directory = host_directory(host, path);
    if (!directory)
        return false;
    FOR_EACH (site, python->sites)
        if (same_file(host_directory(host, site), directory))
            return false;
    if (python->sites.n >= SITES_MAX) {
        host_add_blind_spot(host, python->prefix, "its sys.path is longer than gpulib follows");
        return false;
    }
    VEC_PUSH(host_arena(host), python->sites, path);
    return true;
}

/* As site.addsitedir() does: the directories of its .pth files follow it. */
static void add_site(Host *host, Python *python, const char *site) {
    Arena *arena = host_arena(host);
    Strings files = add_to_path(host, python, site) ? host_glob_in(host, site, "*.pth") : (Strings){0};
    FOR_EACH (file, files) {
        PathEntries entries =
            pth_parse(arena, host_read_abridged_text(host, file, "path entries", abridge_pth) ?: "");
        FOR_EACH (entry, entries) {
            const char *path = path_fold(
                arena, path_is_absolute(entry.path) ? entry.path : path_join(arena, site, entry.path));
            if (entry.is_site)
                add_site(host, python, path);
            else
                add_to_path(host, python, path);
        }
    }
}

static void add_sites_below(Host *host, Python *python, const char *prefix) {
    Arena *arena = host_arena(host);
    /* Those with dist-packages are Debian's. */
    FOR_STRINGS (place, STRINGS("local/lib64/python%V/site-packages", "local/lib/python%V/dist-packages",
                                "lib/python%V/site-packages", "lib64/python%V/site-packages",
                                "lib/python3/dist-packages"))
        add_site(host, python,
                 path_join(arena, prefix, text_replace(arena, place, "%V", python->version ?: "3")));
}

const char *python_user_base(Arena *arena, Environment environment) {
    const char *base = environment_get(environment, "PYTHONUSERBASE");
    const char *home = environment_get(environment, "HOME");
    if (!is_empty(base))
        return path_strip_slashes(arena, base);
    return is_empty(home) ? NULL : path_join(arena, home, ".local");
}

static void find_sites(Host *host, Python *python, Environment environment, const char *settings) {
    Arena *arena = host_arena(host);
    Strings extra = text_words(arena, environment_get(environment, "PYTHONPATH") ?: "", ":");
    FOR_EACH (directory, extra)
        add_to_path(host, python, host_absolute(host, directory));
    if (settings)
        add_sites_below(host, python, python->prefix);
    if (settings &&
        strcasecmp(assigned_value(arena, settings, "include-system-site-packages") ?: "", "true") != 0)
        return;

    const char *base = python_user_base(arena, environment);
    if (base && is_empty(environment_get(environment, "PYTHONNOUSERSITE")))
        add_sites_below(host, python, host_absolute(host, base));
    add_sites_below(host, python,
                    settings ? path_dirname(arena, assigned_value(arena, settings, "home") ?: "/usr/bin")
                             : python->prefix);
}

static const char *interpreter_in(Host *host, const char *prefix, const char *version) {
    FOR_STRINGS (name, STRINGS(arena_printf(host_arena(host), "bin/python%s", version ?: ""), "bin/python",
                               "bin/python3")) {
        const char *path = path_join(host_arena(host), prefix, name);
        if (is_interpreter(host, path))
            return path;
    }
    return NULL;
}

/* The commands without their arguments, and whether it tells of micromamba at all. */
static const char *keep_programs(Arena *arena, const char *history, const void *data) {
    (void)data;
    Strings lines = text_words(arena, history, "\n");
    Buffer kept = {0};
    buffer_add(arena, &kept, strstr(history, "micromamba ") ? "micromamba \n" : "");
    FOR_EACH (line, lines) {
        const char *command = starts_with(line, "# cmd: ");
        if (command)
            buffer_add(arena, &kept,
                       arena_printf(arena, "# cmd: %.*s\n", (int)strcspn(command, " "), command));
    }
    return buffer_text(&kept);
}

static const char *conda_history(Host *host, const char *prefix) {
    return host_text_excerpt(host, path_join(host_arena(host), prefix, "conda-meta/history"),
                             (TextExcerpt){"programs", HISTORY_BYTES_MAX, keep_programs, .part = TEXT_TAIL})
               ?: "";
}

const char *conda_tool_of(Host *host, const char *prefix) {
    if (strstr(prefix, PIXI_ENVIRONMENTS))
        return NULL;
    return strstr(conda_history(host, prefix), "micromamba ") ? "micromamba" : "conda";
}

const char *conda_program_of(Host *host, const char *prefix, const char *tool) {
    Arena *arena = host_arena(host);
    Strings lines = text_words(arena, conda_history(host, prefix), "\n");
    for (size_t i = lines.n; i-- > 0;) {
        const char *command = starts_with(lines.items[i], "# cmd: ") ?: "";
        const char *program = arena_strndup(arena, command, strcspn(command, " "));
        if (path_is_absolute(program) && streq(path_basename(program), tool) && host_exists(host, program))
            return program;
    }
    return NULL;
}

/* For the system's own Python, pip falls back to the user's site. */
static PythonOwner owner_of_environment(Host *host, const Python *python) {
    Resolution top = host_resolve(host, python->prefix);
    if (python->kind == PYTHON_SYSTEM || !top.node || caller_may_write(host, top.node))
        return OWNER_CALLER;

    /* Root's pip would run whatever lies in a site directory. */
    bool root_only =
        top.root_only && python->interpreter && host_resolve(host, python->interpreter).root_only;
    FOR_EACH (site, python->sites)
        root_only &= !path_below(site, python->prefix) || host_resolve(host, site).root_only;
    return root_only ? OWNER_ROOT : OWNER_OTHER;
}

static Python *describe(Host *host, Python python, Environment environment) {
    Arena *arena = host_arena(host);
    const char *settings = host_read_text(host, path_join(arena, python.prefix, VENV_SETTINGS));
    python.kind = has(host, python.prefix, "conda-meta") ? PYTHON_CONDA : PYTHON_SYSTEM;
    if (settings)
        python.kind = assigned_value(arena, settings, "uv") ? PYTHON_UV : PYTHON_VIRTUAL;
    if (!python.interpreter)
        python.interpreter = interpreter_in(host, python.prefix, python.version);
    if (!python.version)
        python.version = find_version(host, &python);
    python.lacks_python = python.kind == PYTHON_CONDA && !python.interpreter && !python.version &&
                          host_glob_in(host, python.prefix, "conda-meta/python-[0-9]*").n == 0;
    if (!python.lacks_python)
        find_sites(host, &python, environment, settings);
    python.owner = owner_of_environment(host, &python);
    python.is_managed = python.kind == PYTHON_SYSTEM &&
                        has(host, python.prefix,
                            arena_printf(arena, "lib/python%s/EXTERNALLY-MANAGED", python.version ?: ""));
    python.conda_tool = python.kind == PYTHON_CONDA ? conda_tool_of(host, python.prefix) : NULL;
    return arena_copy(arena, &python, sizeof(python));
}

/* A virtual environment's interpreter is a link out of it, so its own place counts first. */
static const char *prefix_of_interpreter(Host *host, const char *path) {
    Arena *arena = host_arena(host);
    const char *prefix = path_dirname(arena, path_dirname(arena, path));
    return is_environment(host, prefix) ? prefix : host_resolve(host, path).node->parent->parent->path;
}

static Python *at(Host *host, const char *path, Environment environment, const char *found_by) {
    Arena *arena = host_arena(host);
    Python python = {.found_by = found_by, .is_chosen = true};
    path = path_strip_slashes(arena, host_absolute(host, path));
    if (strstr(path, "/.."))
        path = path_fold(arena, path);

    if (host_directory(host, path)) {
        FOR_STRINGS (prefix, STRINGS(path, path_dirname(arena, path), path_join(arena, path, ".venv"),
                                     path_join(arena, path, "venv"), path_join(arena, path, "env"),
                                     path_join(arena, path, ".pixi/envs/default")))
            if (!python.prefix && is_environment(host, prefix))
                python.prefix = prefix;
        if (!python.prefix && interpreter_in(host, path, NULL))
            python.prefix = path;
    } else if (starts_with(path_basename(path), "python") && is_interpreter(host, path)) {
        python.interpreter = path;
        python.prefix = prefix_of_interpreter(host, path);
    }
    return python.prefix ? describe(host, python, environment) : NULL;
}

const Python *python_at(Host *host, const char *path, Environment environment, const char *found_by) {
    return at(host, path, environment, found_by);
}

/* The user's site and a directory on PYTHONPATH have no interpreter of their own. */
static const Python *in_use_with_site(Host *host, const char *site, Environment environment) {
    const Python *python = python_in_use(host, environment);
    for (size_t i = 0; python && python->is_chosen && i < python->sites.n; i++)
        if (same_file(host_directory(host, python->sites.items[i]), host_directory(host, site)))
            return python;
    return NULL;
}

const Python *python_around(Host *host, const char *path, Environment environment, const char *found_by) {
    Arena *arena = host_arena(host);
    path = host_absolute(host, path);
    const char *end = strstr(path, "/site-packages/") ?: strstr(path, "/dist-packages/");
    const char *library = end ? arena_strndup(arena, path, (size_t)(end - path)) : NULL;
    if (!library || !host_directory(host, library))
        return NULL;

    Python python = {.prefix = path_dirname(arena, path_dirname(arena, library)),
                     .version = version_in(arena, path_basename(library)),
                     .found_by = found_by,
                     .is_chosen = true};
    const char *site = arena_strndup(arena, path, (size_t)(end - path) + strlen("/site-packages"));
    bool is_loose =
        !is_environment(host, python.prefix) && !interpreter_in(host, python.prefix, python.version);
    const Python *in_use = is_loose ? in_use_with_site(host, site, environment) : NULL;
    if (in_use)
        return in_use;

    /* Else the user's site, /usr/local and the system's own are all used by the system's interpreter. */
    if (is_loose)
        python.prefix = "/usr";
    Python *described = describe(host, python, environment);
    add_site(host, described, site);
    return described;
}

Strings conda_prefixes(Host *host, Environment environment) {
    Arena *arena = host_arena(host);
    const char *home = environment_get(environment, "HOME") ?: "/nonexistent";
    return text_words(arena, host_read_text(host, path_join(arena, home, ".conda/environments.txt")) ?: "",
                      "\r\n");
}

const Python *python_of_conda_name(Host *host, const char *name, Environment environment) {
    Strings prefixes = conda_prefixes(host, environment);
    FOR_EACH (prefix, prefixes)
        if (streq(path_basename(prefix), name) && is_environment(host, prefix))
            return at(host, prefix, environment, "among conda's");
    return NULL;
}

const Python *python_of_project(Host *host, Environment environment) {
    const Node *directory = host_options(host)->directory ? host_directory(host, ".") : NULL;
    for (; directory; directory = directory == directory->parent ? NULL : directory->parent) {
        const char *path = path_join(host_arena(host), directory->path, ".venv");
        if (has(host, path, VENV_SETTINGS) && !host_resolve(host, path).exposed)
            return at(host, path, environment, "at or above the current directory");
    }
    return NULL;
}

static const Python *active(Host *host, Environment environment, const char *variable) {
    const char *prefix = environment_get(environment, variable);
    if (is_empty(prefix) || !is_environment(host, prefix))
        return NULL;
    return at(host, prefix, environment, arena_printf(host_arena(host), "through %s", variable));
}

const Python *python_on_path(Host *host, Environment environment) {
    FOR_STRINGS (name, STRINGS("python", "python3")) {
        const char *path = program_on_path(host, name, environment);
        const char *selected = path ? program_behind_shim(host, path, environment) : NULL;
        Python *python =
            path ? at(host, selected ?: path, environment, selected ? "through pyenv" : "on PATH") : NULL;
        if (python) {
            python->is_chosen = python->kind != PYTHON_SYSTEM || (selected && strstr(selected, "/versions/"));
            return python;
        }
    }
    return NULL;
}

const Python *python_in_use(Host *host, Environment environment) {
    FOR_STRINGS (variable, STRINGS("VIRTUAL_ENV", "CONDA_PREFIX", "PATH"))
        if (environment_get(environment, variable))
            host_refuse(host, variable);
    if (host_options(host)->directory)
        host_refuse(host, "the current directory");
    if (host_refusal(host))
        return NULL;

    /* Many shells activate conda's base environment, whatever the project. */
    const Python *conda = active(host, environment, "CONDA_PREFIX");
    bool is_base = conda && has(host, conda->prefix, "condabin");
    return active(host, environment, "VIRTUAL_ENV") ?: (is_base ? NULL : conda) ?: python_of_project(host, environment) ?: conda ?: python_on_path(host, environment);
}
