#include "health/module-rules.h"

#include "base/path.h"
#include "host/text-excerpt.h"

/* kmod's default_config_paths, with the usual values of its build. */
static const char *const rule_directories[] = {MODULE_RULES_DIRECTORY,      "/run/modprobe.d",
                                               "/usr/local/lib/modprobe.d", "/usr/lib/modprobe.d",
                                               "/lib/modprobe.d",           NULL};
/* modules-load.d(5) */
static const char *const boot_list_directories[] = {"/etc/modules-load.d", "/run/modules-load.d",
                                                    "/usr/local/lib/modules-load.d",
                                                    "/usr/lib/modules-load.d", NULL};

static int file_name_compare(const void *a, const void *b) {
    return strcmp(path_basename(*(const char *const *)a), path_basename(*(const char *const *)b));
}

/* In the order of their names, whichever directory they are in. One hides those of its name in later
 * directories, also if it is a link to /dev/null. */
static Strings files_in_force(Host *host, const char *const *directories) {
    Strings files = {0};
    Strings names = {0};
    FOR_STRINGS (directory, directories) {
        Strings found = host_glob_in(host, directory, "*.conf");
        FOR_EACH (file, found) {
            Resolution way = host_resolve(host, file);
            bool counts = way.node ? !S_ISDIR(way.node->mode) : error_is_unknown(way.error);
            if (counts && strings_add(host_arena(host), &names, path_basename(file)))
                VEC_PUSH(host_arena(host), files, file);
        }
    }
    VEC_SORT(files, file_name_compare);
    return files;
}

Strings kernel_options(Host *host) {
    return text_words(host_arena(host), host_read_kernel_text(host, KERNEL_COMMAND_LINE) ?: "", BLANKS);
}

/* The kernel compares names as they are written, where modprobe takes "-" for "_". */
static void add_boot_blacklists(Host *host, ModuleRules *rules) {
    Arena *arena = host_arena(host);
    Strings options = kernel_options(host);
    FOR_EACH (option, options) {
        const char *kernels = starts_with(option, "module_blacklist=");
        Strings names = text_words(arena, kernels ?: starts_with(option, "modprobe.blacklist=") ?: "", ",");
        FOR_EACH (name, names) {
            name = kernels ? name : modprobe_normalize(arena, name) ?: name;
            VEC_PUSH(arena, *rules,
                     (ModuleRule){KERNEL_COMMAND_LINE, {MODPROBE_BLACKLIST, name, .line = option}, kernels});
        }
    }
}

RuleBook module_rules(Host *host) {
    Arena *arena = host_arena(host);
    RuleBook book = {0};
    Strings files = files_in_force(host, rule_directories);
    FOR_EACH (file, files) {
        const Node *node = host_resolve(host, file).node;
        const char *text = node && !S_ISREG(node->mode)
                               ? ""
                               : host_read_abridged_text(host, file, "rules", modprobe_keep_rules);
        book.unread = book.unread ?: text ? NULL : file;
        ModprobeRules rules = modprobe_parse(arena, text ?: "");
        FOR_EACH (rule, rules)
            VEC_PUSH(arena, book.rules, (ModuleRule){file, rule});
    }
    FOR_STRINGS (path, rule_directories) {
        const Node *directory = host_directory(host, path);
        if (!book.unread && (directory ? !host_can_list(host, directory) : host_could_not_see(host, path)))
            book.unread = path;
    }
    add_boot_blacklists(host, &book.rules);
    return book;
}

/* Their init functions fail on drm_firmware_drivers_only(). Read in amdgpu and xe on 2026-12-29. */
ModuleRule rule_against_mode_setting(Host *host) {
    return strings_contain(kernel_options(host), "nomodeset")
               ? (ModuleRule){KERNEL_COMMAND_LINE, {.line = "nomodeset"}, true}
               : (ModuleRule){0};
}

static void take_option(Arena *arena, const char *file, const char *words, const char *prefix,
                        ModuleOption *option) {
    Strings settings = text_words(arena, words, BLANKS);
    FOR_EACH (setting, settings) {
        const char *value = starts_with(text_replace(arena, setting, "-", "_"), prefix);
        if (value)
            *option = (ModuleOption){file, value};
    }
}

/* modprobe passes on every setting, those of the kernel's command line last, and the last one counts. */
ModuleOption module_option(Host *host, const char *name, const char *parameter) {
    Arena *arena = host_arena(host);
    ModuleOption option = {0};
    ModuleRules rules = module_rules(host).rules;
    FOR_EACH (rule, rules)
        if (rule.says.command == MODPROBE_OPTIONS && modprobe_rule_applies(&rule.says, name))
            take_option(arena, rule.file, rule.says.value, arena_printf(arena, "%s=", parameter), &option);
    take_option(arena, KERNEL_COMMAND_LINE, host_read_kernel_text(host, KERNEL_COMMAND_LINE) ?: "",
                arena_printf(arena, "%s.%s=", name, parameter), &option);
    return option;
}

const char *boot_list_with(Host *host, const char *const *patterns) {
    Arena *arena = host_arena(host);
    Strings files = files_in_force(host, boot_list_directories);
    FOR_EACH (file, files) {
        Strings lines = text_words(arena, host_read_text(host, file) ?: "", "\n");
        FOR_EACH (line, lines)
            if (matches_any(text_trim(arena, line, BLANKS), patterns))
                return file;
    }
    return NULL;
}
