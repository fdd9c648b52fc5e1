#include "health/modules.h"

#include <limits.h>

#include "base/path.h"
#include "health/module-rules.h"
#include "host/text-excerpt.h"

enum {
    DEPENDENCIES_BYTES_MAX = 32 << 20,
};

const char *const nvidia_parts[] = {"nvidia_uvm", "nvidia_modeset", "nvidia_drm", "nvidia_peermem", NULL};

static const char *const nvidia_modules[] = {
    "nvidia.ko*",           "nvidia-current.ko*",      "nvidia-current-open.ko*", "nvidia-tesla.ko*",
    "nvidia-tesla-???.ko*", "nvidia-legacy-???xx.ko*", "nvidia-open.ko*",         NULL};

/* NixOS has no /lib/modules. From the kmod of NixOS/nixpkgs 0a87804, read on 2026-12-31. */
static const char *modules_top(Host *host) {
    const char *of_nixos = "/run/booted-system/kernel-modules" MODULES_DIRECTORY;
    return !host_directory(host, MODULES_DIRECTORY) && host_directory(host, of_nixos) ? of_nixos
                                                                                      : MODULES_DIRECTORY;
}

static const char *modules_of(Host *host, const char *release) {
    return path_join(host_arena(host), modules_top(host), release);
}

const char *running_kernel(Host *host) {
    const char *text = host_read_kernel_text(host, KERNEL_RELEASE_PATH);
    return text ? text_trim(host_arena(host), text, BLANKS) : NULL;
}

static int release_compare(const void *a, const void *b) {
    return version_compare(*(const char *const *)a, *(const char *const *)b);
}

static Strings releases_with_modules(Host *host) {
    Strings releases = {0};
    Entries entries = host_list(host, host_directory(host, modules_top(host)));
    FOR_EACH (entry, entries)
        VEC_PUSH(host_arena(host), releases, entry.name);
    VEC_SORT(releases, release_compare);
    return releases;
}

/* A purged kernel often leaves its directory of modules behind. */
Strings installed_kernels(Host *host) {
    Arena *arena = host_arena(host);
    Strings releases = releases_with_modules(host);
    Strings installed = {0};
    FOR_EACH (release, releases)
        if (host_entry(host, arena_printf(arena, MODULES_DIRECTORY "/%s/vmlinuz", release)) ||
            host_entry(host, arena_printf(arena, "/boot/vmlinuz-%s", release)))
            VEC_PUSH(arena, installed, release);
    return installed;
}

bool module_is_loaded(Host *host, const char *name) {
    return host_directory(host, path_join(host_arena(host), "/sys/module", name));
}

/* A snapshot keeps the lines about all modules whose names start with the same word. */
static int read_list(Host *host, const char *path, const char *module, const char **ret) {
    Arena *arena = host_arena(host);
    const char *word = arena_strndup(arena, module, strcspn(module, "_-"));
    return host_read_abridged(host, arena, path, excerpt_of_lines_with(arena, word, DEPENDENCIES_BYTES_MAX),
                              ret);
}

bool kernel_lacks_module(Host *host, const char *release, const char *name) {
    Arena *arena = host_arena(host);
    FOR_STRINGS (list, STRINGS("modules.dep", "modules.builtin")) {
        const char *text = "";
        if (read_list(host, path_join(arena, modules_of(host, release), list), name, &text) < 0 ||
            strstr(text, arena_printf(arena, "/%s.ko", name)))
            return false;
    }
    return true;
}

const char *module_name_of_file(Arena *arena, const char *path) {
    const char *name = path_basename(path);
    return arena_strndup(arena, name, strcspn(name, "."));
}

const char *module_own_name(Arena *arena, const char *name) {
    name = modprobe_normalize(arena, name) ?: name;
    FOR_STRINGS (part, nvidia_parts)
        if (starts_with(name, "nvidia_") && ends_with(name, strchr(part, '_')))
            return part;
    return matches_any(arena_printf(arena, "%s.ko", text_replace(arena, name, "_", "-")), nvidia_modules)
               ? "nvidia"
               : name;
}

static const char *dependency_list(Host *host, const char *release) {
    return path_join(host_arena(host), modules_of(host, release), "modules.dep");
}

static bool is_file_of(const char *file, const char *name) {
    for (; *name; name++, file++)
        if (*name != (*file == '-' ? '_' : *file))
            return false;
    return starts_with(file, ".ko");
}

Strings module_with_dependencies(Host *host, const char *release, const char *name) {
    Arena *arena = host_arena(host);
    Strings files = {0};
    const char *list = "";
    read_list(host, dependency_list(host, release), name, &list);
    for (const char *line = list, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *colon = memchr(line, ':', (size_t)(end - line));
        const char *slash = colon ? memrchr(line, '/', (size_t)(colon - line)) : NULL;
        if (!colon || !is_file_of(slash ? slash + 1 : line, name))
            continue;
        Strings paths = text_words(arena, arena_strndup(arena, line, (size_t)(end - line)), ": ");
        FOR_EACH (path, paths)
            VEC_PUSH(arena, files, path_join(arena, modules_of(host, release), path));
        break;
    }
    return files;
}

static const char *keep_first_module(Arena *arena, const char *list, const void *data) {
    (void)data;
    return arena_strndup(arena, list, strcspn(list, ":\n"));
}

const char *kernels_own_module(Host *host, const char *release) {
    const char *first =
        host_text_excerpt(host, dependency_list(host, release),
                          (TextExcerpt){"first module", PATH_MAX, keep_first_module, .part = TEXT_HEAD});
    return first && starts_with(first, "kernel/") && !strstr(first, "nvidia")
               ? path_join(host_arena(host), modules_of(host, release), first)
               : NULL;
}

/* The first rule that redirects the name "nvidia" to a branch's module, as its words; empty if there is none.
 */
static Strings nvidia_redirection(Host *host) {
    Arena *arena = host_arena(host);
    ModuleRules rules = module_rules(host).rules;
    FOR_EACH (rule, rules)
        if ((rule.says.command == MODPROBE_INSTALL || rule.says.command == MODPROBE_ALIAS) &&
            modprobe_rule_applies(&rule.says, "nvidia") && strstr(rule.says.value, "nvidia"))
            return text_words(arena, text_replace(arena, rule.says.value, "_", "-"), BLANKS ";");
    return (Strings){0};
}

/* Whether the module's file is not that of another branch than the selected one. */
static bool is_selected(Host *host, const char *path) {
    Strings words = starts_with(path_basename(path), "nvidia.ko") ? (Strings){0} : nvidia_redirection(host);
    FOR_EACH (word, words) {
        const char *name = arena_printf(host_arena(host), "%s.ko", word);
        if (!streq(word, "nvidia") && matches_any(name, nvidia_modules))
            return starts_with(path_basename(path), name);
    }
    return true;
}

/* The paths in modules.dep that have a name of NVIDIA's main module. */
static Strings listed_nvidia_modules(Host *host, const char *list_path) {
    static const char key;
    const Node *node = host_resolve(host, list_path).node;
    Strings **known = node ? node_memo(host, node, &key, sizeof(Strings *)) : NULL;
    if (!known || *known)
        return known ? **known : (Strings){0};

    _cleanup_(arena_done) Arena scratch = {0};
    const char *list = "";
    read_list(host, list_path, "nvidia", &list);
    Strings paths = {0};
    char *rest = arena_strdup(&scratch, list);
    for (char *line; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, ":")] = '\0';
        if (starts_with(path_basename(line), "nvidia") && matches_any(path_basename(line), nvidia_modules))
            VEC_PUSH(host_arena(host), paths, arena_strdup(host_arena(host), line));
    }
    *known = arena_copy(host_arena(host), &paths, sizeof(paths));
    return paths;
}

/* Where two files share a name, modules.dep lists only the one that modprobe would take. */
const char *nvidia_module_file(Host *host, const char *release) {
    Arena *arena = host_arena(host);
    const char *top = modules_of(host, release);
    Strings listed = listed_nvidia_modules(host, path_join(arena, top, "modules.dep"));
    FOR_EACH (path, listed)
        if (host_exists(host, path_join(arena, top, path)) && is_selected(host, path))
            return path_join(arena, top, path);
    return NULL;
}

bool nvidia_module_is_unknown(Host *host, const char *release) {
    Arena *arena = host_arena(host);
    const char *top = modules_of(host, release);
    const char *list_path = path_join(arena, top, "modules.dep");
    Strings listed = listed_nvidia_modules(host, list_path);
    FOR_EACH (path, listed)
        if (host_could_not_see(host, path_join(arena, top, path)))
            return true;
    return host_could_not_see(host, list_path);
}

const char *unlisted_nvidia_module(Host *host, const char *release) {
    FOR_STRINGS (pattern,
                 STRINGS("updates/dkms/*", "updates/*", "extra/*", "extra/nvidia/*", "extramodules/*")) {
        Strings files = host_glob_in(host, modules_of(host, release), pattern);
        FOR_EACH (file, files)
            if (matches_any(path_basename(file), nvidia_modules) && host_exists(host, file) &&
                is_selected(host, file))
                return file;
    }
    return NULL;
}

/* A packaged module keeps the time of its build, so there only the inode's own time tells when it came. */
bool was_there_at_boot(Host *host, const char *path) {
    const Node *file = host_resolve(host, path).node;
    return (strstr(path, "/dkms/") ? file->modified : file->changed) < host_facts(host)->booted;
}

Strings kernels_with_nvidia_module(Host *host) {
    Strings releases = releases_with_modules(host);
    Strings found = {0};
    FOR_EACH (release, releases)
        if (nvidia_module_file(host, release))
            VEC_PUSH(host_arena(host), found, release);
    return found;
}
