#include "health/modules.h"

#include "base/path.h"
#include "health/kmod.h"

enum {
    DEPENDENCIES_BYTES_MAX = 32 << 20,
};

static const char *const nvidia_modules[] = {
    "nvidia.ko*",           "nvidia-current.ko*",      "nvidia-current-open.ko*", "nvidia-tesla.ko*",
    "nvidia-tesla-???.ko*", "nvidia-legacy-???xx.ko*", "nvidia-open.ko*",         NULL};
static const char *const rule_directories[] = {"/etc/modprobe.d", "/run/modprobe.d",
                                               "/usr/local/lib/modprobe.d", "/lib/modprobe.d", NULL};

const char *running_kernel(Host *host) {
    const char *text = host_read_kernel_text(host, "/proc/sys/kernel/osrelease");
    return text ? text_trim(host_arena(host), text, BLANKS) : NULL;
}

static int release_compare(const void *a, const void *b) {
    return version_compare(*(const char *const *)a, *(const char *const *)b);
}

static Strings releases_with_modules(Host *host) {
    Strings releases = {0};
    Entries entries = host_list(host, host_directory(host, MODULES_DIRECTORY));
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

/* Where two files share a name, modules.dep lists only the one that modprobe would take. */
const char *nvidia_module_file(Host *host, const char *release) {
    Arena *arena = host_arena(host);
    _cleanup_(arena_done) Arena scratch = {0};
    const char *top = path_join(arena, MODULES_DIRECTORY, release);
    Span list = {0};
    if (host_read_into(host, &scratch, path_join(arena, top, "modules.dep"), DEPENDENCIES_BYTES_MAX, &list) <
        0)
        return NULL;

    char *rest = arena_strdup(&scratch, (const char *)list.data);
    for (char *line; (line = strsep(&rest, "\n"));) {
        line[strcspn(line, ":")] = '\0';
        if (starts_with(path_basename(line), "nvidia") && matches_any(path_basename(line), nvidia_modules) &&
            host_exists(host, path_join(arena, top, line)))
            return path_join(arena, top, line);
    }
    return NULL;
}

const char *unlisted_nvidia_module(Host *host, const char *release) {
    FOR_STRINGS (pattern,
                 STRINGS("updates/dkms/*", "updates/*", "extra/*", "extra/nvidia/*", "extramodules/*")) {
        Strings files = host_glob_in(host, path_join(host_arena(host), MODULES_DIRECTORY, release), pattern);
        FOR_EACH (file, files)
            if (matches_any(path_basename(file), nvidia_modules) && host_exists(host, file))
                return file;
    }
    return NULL;
}

bool has_uvm_module_beside(Host *host, const char *main_module) {
    return host_glob_in(host, path_dirname(host_arena(host), main_module), "nvidia*uvm.ko*").n > 0;
}

Strings kernels_with_nvidia_module(Host *host) {
    Strings releases = releases_with_modules(host);
    Strings found = {0};
    FOR_EACH (release, releases)
        if (nvidia_module_file(host, release))
            VEC_PUSH(host_arena(host), found, release);
    return found;
}

/* libkmod goes round the Host, so the Host opens each file first: it judges our right to it, and records it.
 */
static bool may_read(Host *host, const char *path) {
    const Node *node = host_resolve(host, path).node;
    OpenFile file = {.fd = -1};
    bool opened = node && host_open(host, node, &file) == 0;
    closep(&file.fd);
    return opened;
}

ModuleInfo module_info(Host *host, const char *path) {
    KmodFile file;
    /* Unpacking takes seconds, for which the service would answer nobody. */
    if (host_options(host)->public_only && !ends_with(path, ".ko")) {
        host_refuse(host, path);
        return (ModuleInfo){0};
    }
    if (!may_read(host, path) || !kmod_read_file(path, &file) || !*file.version)
        return (ModuleInfo){0};
    return (ModuleInfo){arena_strdup(host_arena(host), file.version), strstr(file.license, "GPL"),
                        file.has_signature};
}

static ModuleRule find_line(Host *host, Strings files, const char *keyword, const char *name) {
    Arena *arena = host_arena(host);
    FOR_EACH (file, files) {
        const char *text = host_read_text(host, file);
        Strings lines = text_words(arena, text ? text : "", "\n");
        FOR_EACH (line, lines) {
            Strings words = text_words(arena, line, BLANKS);
            if (words.n >= 2 && streq(words.items[0], keyword) &&
                streq(strings_join(arena, text_split(arena, words.items[1], "-"), "_"), name))
                return (ModuleRule){file, text_trim(arena, line, BLANKS), !streq(keyword, "blacklist")};
        }
    }
    return (ModuleRule){0};
}

static ModuleRule rule_on_command_line(Host *host, const char *name) {
    Arena *arena = host_arena(host);
    const char *text = host_read_kernel_text(host, "/proc/cmdline");
    Strings options = text_words(arena, text ? text : "", BLANKS);
    FOR_EACH (option, options) {
        const char *list =
            starts_with(option, "module_blacklist=") ?: starts_with(option, "modprobe.blacklist=");
        if (list && strings_contain(text_words(arena, list, ","), name))
            return (ModuleRule){"/proc/cmdline", option, starts_with(option, "module_")};
    }
    return (ModuleRule){0};
}

/* libkmod says which rules are in force, but not where they stand. */
ModuleRule rule_against_module(Host *host, const char *name) {
    Strings files = {0};
    FOR_STRINGS (directory, rule_directories) {
        Strings found = host_glob_in(host, directory, "*.conf");
        FOR_EACH (file, found)
            if (may_read(host, file))
                VEC_PUSH(host_arena(host), files, file);
    }

    KmodRules rules = {0};
    if (files.n > 0)
        kmod_read_rules(rule_directories, name, &rules);
    const ModuleRule candidates[] = {
        rules.install_does_nothing ? find_line(host, files, "install", name) : (ModuleRule){0},
        rules.aliased_to_nothing ? find_line(host, files, "alias", name) : (ModuleRule){0},
        rule_on_command_line(host, name),
        rules.blacklisted ? find_line(host, files, "blacklist", name) : (ModuleRule){0},
    };
    ModuleRule strongest = {0};
    FOR_ROWS (rule, candidates)
        if (!strongest.file)
            strongest = *rule;
    for (size_t i = 0; strongest.file && i < files.n; i++) {
        Strings one = {.items = &files.items[i], .n = 1};
        if (streq(files.items[i], strongest.file) || find_line(host, one, "blacklist", name).file ||
            (rules.aliased_to_nothing && find_line(host, one, "alias", name).file))
            VEC_PUSH(host_arena(host), strongest.files, files.items[i]);
    }
    return strongest;
}
