/* A process id in a state file may have gone to another process since. So a container's process is taken from
 * the kernel where that can tell: it is the child of the container's monitor, or the oldest in its control
 * group. A recorded id counts only for a process that was there already when the record was written.
 *
 * Checked on 2026-12-31 against the sources named at each engine. */
#include "target/container-search.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/times.h"
#include "formats/document.h"
#include "formats/proc-files.h"
#include "formats/settings.h"
#include "formats/unit-file.h"
#include "health/selected-keys.h"
#include "host/text-excerpt.h"
#include "index/prefixes.h"

enum {
    ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12,
    CONTAINERS_MAX = 8192,
    SHOWN_MAX = 6,
    /* A file's time is that of the last timer tick. */
    CLOCK_SLACK_NANOSECONDS = 50 * 1000 * 1000,
    /* Docker takes the time before it makes the process. */
    DOCKER_START_SECONDS = 60,
};

typedef struct Engine {
    const char *noun;
    const char *pid_command; /* prints the process id of NAME; for one whose state may be closed */
} Engine;

static const Engine docker = {"Docker container", "docker inspect -f '{{.State.Pid}}' NAME"};
static const Engine podman = {"Podman container"};
static const Engine containerd = {"containerd container",
                                  "crictl inspect -o go-template --template '{{.info.pid}}' "
                                  "\"$(crictl ps -q --name NAME)\""};
static const Engine pod = {"pod's container"};
static const Engine lxc = {"LXC container"};
static const Engine machine = {"machine", "machinectl show -P Leader NAME"};
static const Engine flatpak = {"Flatpak"};
static const Engine unnamed = {"container"};

typedef struct Container {
    const Engine *engine;
    const char *id; /* or NULL */
    Strings names;  /* the most exact one first */
    const RunningProcess *first;
    pid_t recorded;
    int64_t recorded_at;
} Container;

typedef VEC(Container) Containers;

typedef struct Search {
    const ProcessTable *table;
    Host *host;
    Arena *arena;
    Environment callers;
    Containers all;
    const Engine *closed; /* the first whose state could not be read */
    const char *closed_path;
    int closed_error;
} Search;

/* What is known of one container may come from several places. */
static Container *container_with(Search *search, const Engine *engine, const char *id) {
    for (size_t i = 0; id && i < search->all.n; i++)
        if (streq_ptr(search->all.items[i].id, id))
            return &search->all.items[i];
    if (search->all.n == CONTAINERS_MAX)
        return ARENA_NEW(search->arena, Container, engine, id);
    VEC_PUSH(search->arena, search->all, (Container){engine, id});
    return &VEC_LAST(search->all);
}

static void add_name(Search *search, Container *container, const char *name) {
    if (!is_empty(name))
        strings_add(search->arena, &container->names, arena_strdup(search->arena, name));
}

static void record(Search *search, Container *container, int64_t pid, const char *file) {
    const Node *node = host_resolve(search->host, file).node;
    if (node && !container->recorded && pid > 0 && pid <= INT32_MAX) {
        container->recorded = (pid_t)pid;
        container->recorded_at = node->modified;
    }
}

static void record_pid_file(Search *search, Container *container, const char *file) {
    record(search, container, leading_number(host_read_text(search->host, file) ?: ""), file);
}

static void note_error(Search *search, const Engine *engine, const char *path, int error) {
    if (search->closed || (error != EACCES && !error_is_unknown(error)))
        return;
    search->closed = engine;
    search->closed_path = path;
    search->closed_error = error;
}

static Strings list_state(Search *search, const Engine *engine, const char *directory) {
    Resolution place = host_resolve(search->host, directory);
    note_error(search, engine, directory, place.error ?: host_list_error(search->host, place.node));
    return host_glob_in(search->host, directory, "*");
}

static Document read_json(Search *search, const char *path, const char *name, const char *const *keys) {
    SelectedDocument file = {0};
    read_selected_keys(search->host, path, &(SelectedKeys){name, document_parse_json, keys}, &file);
    return file.document;
}

static const char *in_data_home(const Search *search, const char *name) {
    const char *home = data_home(search->host, search->callers);
    return home ? path_join(search->arena, home, name) : NULL;
}

static const char *in_runtime_directory(const Search *search, const char *name) {
    return arena_printf(search->arena, "/run/user/%u/%s", host_options(search->host)->caller, name);
}

/* Docker: moby/moby b985e2313a (daemon/container/{container,state}.go, daemon/config/config_linux.go). */

static void read_docker_container(Search *search, const char *directory) {
    const char *path = path_join(search->arena, directory, "config.v2.json");
    SelectedKeys keys = {"docker container", document_parse_json,
                         STRINGS("Name", "State Running", "State Pid", "State StartedAt")};
    SelectedDocument read = {0};
    int r = read_selected_keys(search->host, path, &keys, &read);
    if (r < 0) {
        note_error(search, &docker, path, -r);
        return;
    }
    _cleanup_(document_done) Document file = read.document;
    if (!file.top)
        return;
    Container *container = container_with(search, &docker, path_basename(directory));
    const char *name = json_member_text(file.top, "Name") ?: "";
    add_name(search, container, starts_with(name, "/") ?: name);

    json_object *state = json_member(file.top, "State");
    if (json_member_is_true(state, "Running"))
        record(search, container, json_member_integer(state, "Pid"), path);
    /* The file is written again at each health check. Its times are in UTC. */
    const char *text = json_member_text(state, "StartedAt") ?: "";
    int64_t started = 0;
    if (time_parse(arena_printf(search->arena, "%.*sZ", (int)strcspn(text, ".Z"), text), &started) &&
        started > 0 && started + DOCKER_START_SECONDS < container->recorded_at / NANOSECONDS_PER_SECOND)
        container->recorded_at = (started + DOCKER_START_SECONDS) * NANOSECONDS_PER_SECOND;
}

static void read_docker_root(Search *search, const char *root) {
    if (!root || !path_is_absolute(root))
        return;
    /* With userns-remap, all is in a directory that is named after the ids. */
    Strings roots = host_glob_in(search->host, root, "[0-9]*.[0-9]*");
    VEC_PUSH(search->arena, roots, root);
    FOR_EACH (top, roots) {
        Strings directories = list_state(search, &docker, path_join(search->arena, top, "containers"));
        FOR_EACH (directory, directories)
            read_docker_container(search, directory);
    }
}

static void read_docker(Search *search) {
    _cleanup_(document_done) Document settings =
        read_json(search, "/etc/docker/daemon.json", "data root", STRINGS("data-root"));
    const char *root = json_member_text(settings.top, "data-root");
    read_docker_root(search, is_empty(root) ? "/var/lib/docker" : root);
    read_docker_root(search, in_data_home(search, "docker"));
}

/* Pods: containerd/containerd 301026e58 (internal/cri/annotations/annotations.go, and InitPidFile of its
 * shim), and cri-o/cri-o f954a17e50 (internal/annotations/annotations.go, and the kubelet's labels). */

static const struct {
    const char *type, *container, *pod, *namespace;
} pod_annotations[] = {
    {"io.kubernetes.cri.container-type", "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-name",
     "io.kubernetes.cri.sandbox-namespace"},
    {"io.kubernetes.cri-o.ContainerType", "io.kubernetes.container.name", "io.kubernetes.pod.name",
     "io.kubernetes.pod.namespace"},
};

/* A pod's own container, of the type "sandbox", only holds its namespaces. */
static void name_by_pod(Search *search, Container *container, const char *bundle) {
    Arena *arena = search->arena;
    _cleanup_(document_done) Document file =
        read_json(search, path_join(arena, bundle, "config.json"), "pod names",
                  STRINGS("annotations io.kubernetes.*[Tt]ype", "annotations io.kubernetes.*[.-]name",
                          "annotations io.kubernetes.*[.-]namespace"));
    json_object *annotations = json_member(file.top, "annotations");
    FOR_ROWS (keys, pod_annotations) {
        const char *own = json_member_text(annotations, keys->container);
        const char *pods = json_member_text(annotations, keys->pod);
        const char *space = json_member_text(annotations, keys->namespace);
        if (!own || !pods || !space || !json_member_is(annotations, keys->type, "container"))
            continue;
        container->engine = &pod;
        FOR_STRINGS (name, STRINGS(arena_printf(arena, "%s/%s/%s", space, pods, own),
                                   arena_printf(arena, "%s/%s", space, pods),
                                   arena_printf(arena, "%s/%s", pods, own), pods, own))
            add_name(search, container, name);
    }
}

static void read_containerd(Search *search) {
    Arena *arena = search->arena;
    FOR_STRINGS (state, STRINGS("/run/containerd", "/run/k3s/containerd")) {
        Strings spaces =
            list_state(search, &containerd, path_join(arena, state, "io.containerd.runtime.v2.task"));
        FOR_EACH (space, spaces) {
            Strings bundles = list_state(search, &containerd, space);
            FOR_EACH (bundle, bundles) {
                const char *file = path_join(arena, bundle, "init.pid");
                note_error(search, &containerd, file, host_resolve(search->host, file).error);
                Container *container = container_with(search, &containerd, path_basename(bundle));
                record_pid_file(search, container, file);
                name_by_pod(search, container, bundle);
            }
        }
    }
}

/* Monitors, which stay as the parent of a container and have its name among their arguments. */

static const char *option_value(Strings words, const char *letter, const char *name) {
    for (size_t i = 1; i < words.n && !streq(words.items[i], "--"); i++) {
        const char *rest = starts_with(words.items[i], name);
        if (rest && *rest == '=')
            return rest + 1;
        if ((streq(words.items[i], letter) || streq(words.items[i], name)) && i + 1 < words.n)
            return words.items[i + 1];
    }
    return NULL;
}

/* containers/podman c6580b4a52 (libpod/oci_conmon_common.go), cri-o/cri-o f954a17e50
 * (internal/oci/runtime_oci.go). One with -e watches a command of `podman exec`. */
static void read_conmon(Search *search, Strings words, const RunningProcess *child) {
    const char *id = option_value(words, "-c", "--cid");
    const char *bundle = option_value(words, "-b", "--bundle");
    if (!id || strings_contain(words, "-e"))
        return;
    Container *container = container_with(search, &podman, id);
    container->first = container->first ?: child;
    if (bundle && path_is_absolute(bundle))
        name_by_pod(search, container, bundle);
    add_name(search, container, option_value(words, "-n", "--name"));
}

/* lxc/lxc e7b855a51 (src/lxc/lxccontainer.c). In the background its title is "[lxc monitor] PATH NAME". */
static const char *lxc_name(const RunningProcess *monitor, Strings words) {
    if (words.n > 0 && starts_with(words.items[0], "[lxc monitor] "))
        return strrchr(words.items[0], ' ') + 1;
    return streq(monitor->name, "lxc-start") ? option_value(words, "-n", "--name") : NULL;
}

static void read_monitor(Search *search, const RunningProcess *monitor) {
    Span bytes = {0};
    host_read_kernel_file(search->host, process_file(search->table, monitor, "cmdline"), &bytes);
    Strings words = process_words_parse(search->arena, bytes);
    bool is_nspawn = streq(monitor->name, "systemd-nspawn");
    const char *name = is_nspawn ? option_value(words, "-M", "--machine") : lxc_name(monitor, words);
    const RunningProcess *child =
        name || streq(monitor->name, "conmon") ? first_child(search->table, monitor) : NULL;
    if (child && name) {
        Container *container = container_with(search, is_nspawn ? &machine : &lxc, NULL);
        add_name(search, container, name);
        container->first = child;
    } else if (child) {
        read_conmon(search, words, child);
    }
}

/* Podman's store, which also has those that are stopped: containers/podman c6580b4a52 (libpod/runtime_ctr.go,
 * and containers.go of its storage library). */
static void read_podman_store(Search *search, const char *store, const char *run) {
    Arena *arena = search->arena;
    Strings lists = store ? host_glob_in(search->host, store, "*-containers/*containers.json") : (Strings){0};
    FOR_EACH (list, lists) {
        _cleanup_(document_done) Document file =
            read_json(search, list, "container names", STRINGS("id", "names"));
        FOR_JSON (entry, file.top) {
            const char *id = json_member_text(entry.value, "id");
            if (!id || has_slash(id))
                continue;
            Container *container = container_with(search, &podman, arena_strdup(arena, id));
            FOR_JSON (name, json_member(entry.value, "names"))
                add_name(search, container, json_text(name.value));
            record_pid_file(search, container,
                            arena_printf(arena, "%s/%s/%s/userdata/pidfile", run,
                                         path_basename(path_dirname(arena, list)), id));
        }
    }
}

static const char *keep_machine(Arena *arena, const char *text, const void *data) {
    (void)data;
    return keep_lines_starting_with(arena, text, STRINGS("NAME=", "CLASS=", "LEADER="));
}

/* systemd/systemd 003dffde2c (src/machine/machine.c), and systemd-machined 252. */
static void read_machines(Search *search) {
    Strings files = list_state(search, &machine, "/run/systemd/machines");
    FOR_EACH (file, files) {
        const char *text = host_read_abridged_text(search->host, file, "machine", keep_machine) ?: "";
        if (!streq_ptr(os_release_value(search->arena, text, "NAME"), path_basename(file)) ||
            !streq_ptr(os_release_value(search->arena, text, "CLASS"), "container"))
            continue;
        Container *container = container_with(search, &machine, NULL);
        add_name(search, container, path_basename(file));
        record(search, container, leading_number(os_release_value(search->arena, text, "LEADER") ?: ""),
               file);
    }
}

/* flatpak/flatpak 55ec5bd5 (common/flatpak-instance.c). What an application starts with `flatpak-spawn
 * --sandbox` is an instance too, but is not the application. */
static void read_flatpaks(Search *search) {
    Arena *arena = search->arena;
    Strings files = host_glob(search->host, host_options(search->host)->caller == 0
                                                ? "/run/user/*/.flatpak/*/bwrapinfo.json"
                                                : in_runtime_directory(search, ".flatpak/*/bwrapinfo.json"));
    FOR_EACH (file, files) {
        const char *directory = path_dirname(arena, file);
        const char *info = host_read_text(search->host, path_join(arena, directory, "info")) ?: "";
        Container *container = container_with(search, &flatpak, path_basename(directory));
        if (!streq_ptr(key_file_value(arena, info, "Instance", "sandbox"), "true"))
            add_name(search, container, key_file_value(arena, info, "Application", "name"));
        _cleanup_(document_done) Document started = read_json(search, file, "child", STRINGS("child-pid"));
        record(search, container, json_member_integer(started.top, "child-pid"), file);
    }
}

/* Control groups, such as docker-ID.scope, libpod-ID.scope, cri-containerd-ID.scope and /docker/ID. */

static const char *id_in_group(Search *search, const char *file) {
    Arena *arena = search->arena;
    const char *group = process_cgroup_parse(arena, host_read_kernel_text(search->host, file) ?: "");
    Strings words = text_words(arena, group && !strstr(group, "-conmon-") ? group : "", "/-:.");
    const char *id = NULL;
    FOR_EACH (word, words)
        if (strlen(word) == ID_LENGTH && strspn(word, DIGITS "abcdef") == ID_LENGTH)
            id = word;
    return id;
}

/* We may be in a container ourselves, along with all that we see. */
static const char *id_of_process(Search *search, const RunningProcess *process) {
    const char *id = id_in_group(search, process_file(search->table, process, "cgroup"));
    return id && !streq_ptr(id, id_in_group(search, "/proc/self/cgroup")) ? id : NULL;
}

static void read_groups(Search *search) {
    for (size_t i = 0; i < search->table->all.n; i++) {
        const RunningProcess *process = &search->table->all.items[i];
        const char *id = id_of_process(search, process);
        Container *container = id ? container_with(search, &unnamed, id) : NULL;
        if (container && !container->first)
            container->first = process;
    }
}

/* Choosing. */

static bool shares_with_us(Search *search, const RunningProcess *process, const char *link) {
    const Node *its = host_entry(search->host, process_file(search->table, process, link));
    const Node *ours = host_entry(search->host, path_join(search->arena, "/proc/self", link));
    return its && ours && its->target && streq_ptr(its->target, ours->target);
}

static const RunningProcess *recorded_process(Search *search, const Container *container) {
    const RunningProcess *process = process_with_id(search->table, container->recorded);
    if (!process || process->started - CLOCK_SLACK_NANOSECONDS > container->recorded_at ||
        id_of_process(search, process) ||
        (shares_with_us(search, process, "ns/mnt") && shares_with_us(search, process, "root")))
        return NULL;
    return process;
}

static const char *title_of(Arena *arena, const Container *container) {
    return arena_printf(arena, "the %s %s", container->engine->noun,
                        container->names.n > 0 ? container->names.items[0]
                                               : arena_strndup(arena, container->id, SHORT_ID_LENGTH));
}

/* A short word such as "db" may be a name that we could not read, and start another's id by chance. */
static Containers matches(Search *search, const char *name) {
    Containers exact = {0};
    Containers by_prefix = {0};
    FOR_EACH (container, search->all) {
        if (strings_contain(container.names, name) || streq_ptr(container.id, name))
            VEC_PUSH(search->arena, exact, container);
        else if (container.id && strlen(container.id) == ID_LENGTH && starts_with(container.id, name) &&
                 (!search->closed || strlen(name) >= SHORT_ID_LENGTH))
            VEC_PUSH(search->arena, by_prefix, container);
    }
    return exact.n > 0 ? exact : by_prefix;
}

static Containers those_running(Search *search, Containers containers) {
    Containers running = {0};
    FOR_EACH (container, containers) {
        container.first = container.first ?: recorded_process(search, &container);
        bool is_new = container.first;
        FOR_EACH (other, running)
            is_new &= other.first != container.first;
        if (is_new)
            VEC_PUSH(search->arena, running, container);
    }
    return running;
}

static const char *describe_choice(Search *search, Containers running) {
    Arena *arena = search->arena;
    Strings choices = {0};
    FOR_EACH (container, running)
        VEC_PUSH(arena, choices,
                 arena_printf(arena, "%s (--pid %d)", title_of(arena, &container),
                              (int)program_behind(search->table, container.first)->pid));
    return arena_printf(arena, "That fits %zu running containers: %s", running.n,
                        strings_summarize(arena, choices, SHOWN_MAX));
}

static const char *describe_absence(Search *search, const char *name) {
    Arena *arena = search->arena;
    if (search->closed)
        return arena_printf(
            arena,
            "No running container of that name was found, but %s cannot be read (%s). Ask as root, or give "
            "--pid "
            "what this prints: %s",
            search->closed_path, strerror(search->closed_error),
            text_replace(arena, search->closed->pid_command, "NAME", shell_quote(arena, name)));
    Strings others = {0};
    Containers running = those_running(search, search->all);
    FOR_EACH (container, running)
        if (container.names.n > 0)
            strings_add(arena, &others, container.names.items[0]);
    return others.n > 0
               ? arena_printf(arena, "No running container has that name or id. These are running: %s",
                              strings_summarize(arena, others, SHOWN_MAX))
               : "No running container has that name or id";
}

const char *find_container(const ProcessTable *table, const char *name, Environment callers,
                           FoundContainer *ret) {
    Search search = {table, table->host, host_arena(table->host), callers};
    read_docker(&search);
    read_containerd(&search);
    for (size_t i = 0; i < table->all.n; i++)
        read_monitor(&search, &table->all.items[i]);
    read_podman_store(&search, "/var/lib/containers/storage", "/run/containers/storage");
    read_podman_store(&search, in_data_home(&search, "containers/storage"),
                      in_runtime_directory(&search, "containers"));
    read_machines(&search);
    read_flatpaks(&search);
    read_groups(&search);

    Containers named = matches(&search, name);
    Containers running = those_running(&search, named);
    if (named.n == 0 || (running.n == 0 && search.closed && named.items[0].engine != search.closed))
        return describe_absence(&search, name);
    if (running.n == 0)
        return arena_printf(search.arena, "It is %s, which is not running. Start it, and ask again",
                            title_of(search.arena, &named.items[0]));
    if (running.n > 1)
        return describe_choice(&search, running);
    *ret = (FoundContainer){title_of(search.arena, &running.items[0]), running.items[0].first};
    return NULL;
}
