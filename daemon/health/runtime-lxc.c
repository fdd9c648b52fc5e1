/* LXC has no toolkit: each container's file lists the nodes and libraries to bind, and the major numbers to
 * allow. The kernel chooses that of nvidia-uvm or kfd anew at each load, so a file goes stale by itself. */
#include <sys/sysmacros.h>

#include "base/path.h"
#include "formats/lxc.h"
#include "health/runtimes.h"

enum {
    CONTAINERS_MAX = 512,
    /* The kernel hands out 234 to 254, and then 384 to 511. */
    DYNAMIC_MAJOR_MIN = 234,
};

#define PROXMOX_DIRECTORY "/etc/pve/lxc"
#define LXC_DIRECTORY "/var/lib/lxc"

typedef struct Container {
    const char *name;
    const char *file;
    bool is_proxmoxs;
    LxcConfig config;
} Container;

static bool is_needed(const char *path) {
    return matches_any(path, STRINGS(UVM_NODE, "/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/kfd", "/dev/dri",
                                     "/dev/dri/renderD*", "*/libcuda.so*", "*/libnvidia-*.so*"));
}

static bool is_of_gpu(const char *path) {
    return is_needed(path) || matches_any(path, STRINGS("/dev/nvidia*", "/dev/dri/*"));
}

static void advise_source(RuntimeCheck *check, Finding *finding, const Container *container,
                          const char *path) {
    Arena *arena = check->checkup->arena;
    bool appears = check->checkup->machine->module_version &&
                   matches_any(path, STRINGS(UVM_NODE "*", "/dev/nvidiactl", "/dev/nvidia0"));
    if (!appears) {
        finding_add_hint(arena, finding, true,
                         "Give that line of %s the path as it is now, and start the container again.",
                         container->file);
        return;
    }
    finding_add_evidence(arena, finding,
                         "NVIDIA's nodes appear only when a program of the host first uses the GPU.");
    Hint *hint = finding_add_hint(arena, finding, true,
                                  "Make the nodes, and start the container again. Have that done at each "
                                  "boot, before the containers start.");
    hint_add_command(arena, hint, STRINGS("nvidia-modprobe", "-c", "0"));
    hint_add_command(arena, hint, STRINGS("nvidia-modprobe", "-u", "-c", "0"));
}

static bool check_sources(RuntimeCheck *check, const Container *container) {
    FOR_EACH (source, container->config.sources) {
        if (!(source.is_optional ? is_needed : is_of_gpu)(source.path) ||
            is_roots_alone(check->checkup->host, source.path) ||
            host_resolve(check->checkup->host, source.path).error != ENOENT)
            continue;
        Finding *finding = runtime_fault(
            check, CAUSE_CONTAINER_CONFIG_INVALID, container->file,
            "The container %s is given %s, which this host does not have, so it %s.", container->name,
            source.path, source.is_optional ? "starts without it" : "will not start");
        finding_add_evidence(check->checkup->arena, finding, "%s names it.", container->file);
        advise_source(check, finding, container, source.path);
        return false;
    }
    return true;
}

/* -1 unless it is a character device. */
static int major_of(Host *host, const char *path) {
    const Node *node = path_below(path, "/dev") && !is_roots_alone(host, path_dirname(host_arena(host), path))
                           ? host_resolve(host, path).node
                           : NULL;
    return node && S_ISCHR(node->mode) ? (int)major(node->special) : -1;
}

static bool allows(const LxcConfig *config, int number) {
    FOR_EACH (rule, config->rules)
        if (rule.major == number || rule.major == LXC_ANY_MAJOR)
            return true;
    return false;
}

/* The one rule for a dynamic number that none of the container's nodes has, or NULL. A directory of nodes,
 * such as nvidia-caps, may account for another. */
static const LxcRule *stale_rule(Host *host, const LxcConfig *config) {
    const LxcRule *stale = NULL;
    for (size_t i = 0; i < config->rules.n; i++) {
        const LxcRule *rule = &config->rules.items[i];
        bool is_used = rule->major < DYNAMIC_MAJOR_MIN;
        FOR_EACH (source, config->sources)
            is_used |= major_of(host, source.path) == rule->major ||
                       (is_of_gpu(source.path) && !streq(source.path, "/dev/dri") &&
                        host_directory(host, source.path));
        if (!is_used && stale)
            return NULL;
        stale = is_used ? stale : rule;
    }
    return stale;
}

static void report_major(RuntimeCheck *check, const Container *container, const char *path, int number) {
    Arena *arena = check->checkup->arena;
    const LxcRule *stale = stale_rule(check->checkup->host, &container->config);
    const LxcRule *last = &VEC_LAST(container->config.rules);
    Finding *finding = runtime_fault(
        check, CAUSE_CONTAINER_CONFIG_INVALID, container->file,
        "The container %s is given %s and may not open it: %s does not allow its major number, %d.",
        container->name, path, container->file, number);
    if (stale)
        finding_add_evidence(
            arena, finding,
            "Line %u allows %d. The kernel chooses the number anew when the module is loaded.", stale->line,
            stale->major);
    Hint *hint = finding_add_hint(
        arena, finding, true, "Allow the number that it has now, and start the container again.%s",
        container->is_proxmoxs ? " A `dev0:` line in the place of the mount follows the number by itself."
                               : "");
    const char *script = stale ? arena_printf(arena, "%us/c  *%d:/c %d:/", stale->line, stale->major, number)
                               : arena_printf(arena, "%ua %s%s c %d:* rwm", last->line, last->key,
                                              container->is_proxmoxs ? ":" : " =", number);
    hint_add_command(arena, hint, STRINGS("sed", "-i", "-e", script, container->file));
}

/* userns.conf lifts the list for an unprivileged container, and one with no rule of its own may get them from
 * an include. */
static void check_majors(RuntimeCheck *check, const Container *container) {
    const LxcConfig *config = &container->config;
    if (config->rules.n == 0 || config->is_cut_short || config->is_unprivileged)
        return;
    FOR_EACH (source, config->sources) {
        int number =
            is_needed(source.path) && !source.is_managed ? major_of(check->checkup->host, source.path) : -1;
        if (number >= 0 && !allows(config, number)) {
            report_major(check, container, source.path, number);
            return;
        }
    }
}

static void check_container(RuntimeCheck *check, Container container) {
    const char *text = NULL;
    SettingsFile file =
        settings_read_text(check->checkup->host, container.file, "lxc devices", abridge_lxc, &text);
    if (admit_unknown_file(check, &file) || !text)
        return;
    container.config = lxc_parse(check->checkup->arena, text);
    if (!container.config.is_template && check_sources(check, &container))
        check_majors(check, &container);
}

static Entries entries_of(RuntimeCheck *check, const char *path) {
    Host *host = check->checkup->host;
    /* Proxmox's is on FUSE, which the service does not enter, and is closed to users. */
    bool is_closed = (host_options(host)->caller != 0 && host_is_behind_remote_mount(host, path)) ||
                     is_roots_alone(host, path);
    const Node *directory = is_closed ? NULL : host_directory(host, path);
    Entries entries = directory ? host_list(host, directory) : (Entries){0};
    if (is_closed || (directory && !host_can_list(host, directory)))
        admit_unknown_file(check, &(SettingsFile){path, .unknown = "you may not list it; ask again as root",
                                                  .is_closed = true});
    if (entries.n > CONTAINERS_MAX)
        admit_unknown_file(check,
                           &(SettingsFile){path, .unknown = "it has more containers than gpulib reads"});
    entries.n = MIN(entries.n, (size_t)CONTAINERS_MAX);
    return entries;
}

void check_lxc_containers(RuntimeCheck *check) {
    Arena *arena = check->checkup->arena;
    if (check->request && !(check->request->families & FAMILY_LXC))
        return;
    /* The file shows that the GPU is wanted, and not that the container is. */
    check->severity =
        check->request && check->request->passage == PASSAGE_NODES ? SEVERITY_ERROR : SEVERITY_WARNING;
    Strings names = {0};
    Entries entries = entries_of(check, PROXMOX_DIRECTORY);
    FOR_EACH (entry, entries) {
        if (!ends_with(entry.name, ".conf"))
            continue;
        VEC_PUSH(arena, names, arena_strndup(arena, entry.name, strlen(entry.name) - strlen(".conf")));
        check_container(check,
                        (Container){VEC_LAST(names), path_join(arena, PROXMOX_DIRECTORY, entry.name), true});
    }
    /* Proxmox writes its containers' files there too, at each start. */
    entries = entries_of(check, LXC_DIRECTORY);
    FOR_EACH (entry, entries)
        if (!strings_contain(names, entry.name))
            check_container(
                check, (Container){entry.name, arena_printf(arena, LXC_DIRECTORY "/%s/config", entry.name)});
}
