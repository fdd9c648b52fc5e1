#include "health/runtime-engines.h"

#include "answer/containers.h"
#include "base/path.h"
#include "loader/file-strings.h"

enum {
    ENGINE_FILES_MAX = 64,
    HANDLERS_MAX = 16,
    DIRECTORIES_MAX = 8,
    CONTAINERD_VERSION_MAX = 4,
};

#define CRI_1 "cri"
#define CRI_2 "io.containerd.grpc.v1.cri"
#define CRI_3 "io.containerd.cri.v1.runtime"

static const SelectedKeys docker_keys = {
    "docker", document_parse_json,
    STRINGS("runtimes * path", "default-runtime", "cdi-spec-dirs", "features cdi")};
static const SelectedKeys containerd_keys = {
    "containerd", document_parse_toml,
    STRINGS("version", "imports", "plugins *cri* cdi_spec_dirs",
            "plugins *cri* containerd default_runtime_name",
            "plugins *cri* containerd runtimes * options BinaryName",
            "plugins *cri* containerd runtimes * options Runtime",
            "plugins *cri* containerd runtimes * runtime_engine",
            "plugins *cri* containerd default_runtime options BinaryName",
            "plugins *cri* containerd default_runtime options Runtime")};
static const SelectedKeys crio_keys = {
    "crio", document_parse_toml,
    STRINGS("crio runtime runtimes * runtime_path", "crio runtime default_runtime")};
static const SelectedKeys hook_keys = {"hook", document_parse_json, STRINGS("hook path")};

static bool keeps_others_out(const Node *node) {
    mode_t right = S_ISDIR(node->mode) ? S_IXOTH : S_IROTH;
    return node->uid == 0 && !(node->mode & right) && (node->gid == 0 || !(node->mode & right << 3));
}

bool is_roots_alone(Host *host, const char *path) {
    if (host_options(host)->caller == 0 || !host_options(host)->public_only)
        return false;
    Strings names = text_words(host_arena(host), path, "/");
    const char *way = "/";
    FOR_EACH (name, names) {
        way = path_join(host_arena(host), way, name);
        const Node *node = host_resolve(host, way).node;
        if (!node || keeps_others_out(node))
            return node;
    }
    return false;
}

static const char *find_program(Host *host, const char *name, bool is_guess) {
    /* systemd's PATH for a service. */
    FOR_STRINGS (directory,
                 STRINGS("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")) {
        const char *path = path_is_absolute(name) ? name : path_join(host_arena(host), directory, name);
        if ((is_guess && host_is_behind_remote_mount(host, path)) || is_roots_alone(host, path))
            continue;
        const Node *node = host_resolve(host, path).node;
        if (node && S_ISREG(node->mode) && node->mode & (S_IXUSR | S_IXGRP | S_IXOTH))
            return path;
    }
    return NULL;
}

const char *system_program(Host *host, const char *name) {
    return find_program(host, name, false);
}

/* Every survey looks for these, so it must not wait for a file server on that account. */
static const char *any_program(Host *host, const char *const *names) {
    for (const char *const *name = names; name && *name; name++) {
        const char *path = find_program(host, *name, true);
        if (path)
            return path;
    }
    return NULL;
}

static SettingsFile settings_file(Host *host, const char *path, int error) {
    SettingsFile file = {path, !error, .is_closed = error == EACCES || error == ECLOSED_TO_US};
    if (error && error != ENOENT && error != ENOTDIR)
        file.unknown = file.is_closed ? "you may not read it; ask again as root"
                                      : blind_spot_reason(host_arena(host), error);
    return file;
}

SettingsFile settings_read(Host *host, const char *path, const SelectedKeys *keys, Document *ret) {
    SelectedDocument read = {0};
    SettingsFile file = settings_file(
        host, path, is_roots_alone(host, path) ? EACCES : -read_selected_keys(host, path, keys, &read));
    file.is_blank = read.is_blank;
    file.mentions_nvidia = read.mentions_nvidia;
    *ret = read.document;
    if (ret->is_unchecked)
        file.unknown = ret->error;
    else if (ret->error)
        file.error = document_describe_error(host_arena(host), ret);
    return file;
}

SettingsFile settings_read_text(Host *host, const char *path, const char *name, TextFilter *filter,
                                const char **ret) {
    TextExcerpt excerpt = {name, DOCUMENT_BYTES_MAX, filter};
    return settings_file(host, path,
                         is_roots_alone(host, path)
                             ? EACCES
                             : -host_read_abridged(host, host_arena(host), path, excerpt, ret));
}

Strings directories_in(Arena *arena, json_object *list) {
    Strings directories = {0};
    FOR_JSON (item, list)
        if (directories.n < DIRECTORIES_MAX && path_is_absolute(json_text(item.value) ?: ""))
            VEC_PUSH(arena, directories, arena_strdup(arena, json_text(item.value)));
    return directories;
}

/* Returns false if the engine's settings cannot be told, or are not valid. */
static bool take_file(Checkup *checkup, Engine *engine, const char *path, const SelectedKeys *keys,
                      Document *ret) {
    SettingsFile file = settings_read(checkup->host, path, keys, ret);
    if (file.unknown || file.error || streq(path, engine->file.path))
        engine->file = file;
    if (file.is_read)
        engine->changed = MAX(engine->changed, host_resolve(checkup->host, path).node->modified);
    return !file.unknown && !file.error;
}

/* A later file's runtime takes the place of an earlier one of its name. */
static void add_runtime(Arena *arena, Engine *engine, Handler handler) {
    size_t n = 0;
    FOR_EACH (known, engine->handlers)
        if (!handler.name || !streq_ptr(known.name, handler.name))
            engine->handlers.items[n++] = known;
    engine->handlers.n = n;
    if (!starts_with(path_basename(handler.program), "nvidia-container-") || n == HANDLERS_MAX)
        return;
    handler.name = handler.name ? arena_strdup(arena, handler.name) : NULL;
    handler.program = arena_strdup(arena, handler.program);
    VEC_PUSH(arena, engine->handlers, handler);
}

/* The program of a runtime in an engine's table, or NULL. */
typedef const char *ProgramOf(json_object *runtime);

static void take_runtimes(Arena *arena, Engine *engine, json_object *table, ProgramOf *program_of,
                          const char *path, Strings *names) {
    if (!json_object_is_type(table, json_type_object))
        return;
    engine->lists_runtimes = true;
    json_object_object_foreach(table, name, runtime) {
        VEC_PUSH(arena, *names, arena_strdup(arena, name));
        if (!is_empty(program_of(runtime)))
            add_runtime(arena, engine, (Handler){name, program_of(runtime), path});
    }
}

static void take_default(Arena *arena, Engine *engine, const char *name, const char *path, Strings names) {
    if (!is_empty(name)) {
        engine->default_name = arena_strdup(arena, name);
        engine->default_file = path;
    }
    engine->has_default = engine->default_name && strings_contain(names, engine->default_name);
}

static const char *dockers_program(json_object *runtime) {
    return json_member_text(runtime, "path");
}

static void read_docker(Checkup *checkup, Engine *engine) {
    _cleanup_(document_done) Document document = {0};
    const char *path = engine->file.path;
    if (!take_file(checkup, engine, path, &docker_keys, &document))
        return;
    if (document.top && !json_object_is_type(document.top, json_type_object))
        engine->file.error = "it is not a JSON object";
    Strings names = {0};
    take_runtimes(checkup->arena, engine, json_member(document.top, "runtimes"), dockers_program, path,
                  &names);
    take_default(checkup->arena, engine, json_member_text(document.top, "default-runtime"), path, names);
    engine->spec_directories = directories_in(checkup->arena, json_member(document.top, "cdi-spec-dirs"));
    json_object *features = json_member(document.top, "features");
    if (json_member(features, "cdi"))
        engine->cdi = json_member_is_true(features, "cdi") ? PRESENCE_PRESENT : PRESENCE_ABSENT;
}

static const char *containerds_program(json_object *runtime) {
    json_object *options = json_member(runtime, "options");
    return json_member_text(options, "BinaryName") ?: json_member_text(options, "Runtime");
}

/* One reading of containerd's files. Before release 2, the main file's version says what the CRI plugin is
 * called, and an import that has a table for it replaces all that came before. Since then, each file is
 * migrated from its own version, and they are merged. */
typedef struct Reading {
    Engine engine;
    bool merges;
    int64_t main_version;
    Strings names;
} Reading;

static bool reads_plugin(const Reading *reading, int64_t version, const char *plugin) {
    if (!reading->merges)
        return streq(plugin, reading->main_version < 2 ? CRI_1 : CRI_2);
    return streq(plugin, CRI_3) || (streq(plugin, CRI_2) ? version < 3 : version < 2);
}

static void take_plugin(Arena *arena, Reading *reading, json_object *plugin, const char *path) {
    Engine *engine = &reading->engine;
    if (!reading->merges) {
        if (engine->handlers.n > 0)
            engine->ignored = arena_printf(arena,
                                           "Before containerd 2, the CRI table of an import replaces the "
                                           "whole of an earlier one, as that of %s does.",
                                           path);
        engine->handlers.n = reading->names.n = 0;
        engine->default_name = NULL;
    }
    if (json_member(plugin, "cdi_spec_dirs"))
        engine->spec_directories = directories_in(arena, json_member(plugin, "cdi_spec_dirs"));
    json_object *table = json_member(plugin, "containerd");
    take_runtimes(arena, engine, json_member(table, "runtimes"), containerds_program, path, &reading->names);
    take_default(arena, engine, json_member_text(table, "default_runtime_name"), path, reading->names);

    /* The older way to set the default, which release 2 has dropped. */
    const char *program = reading->merges ? NULL : containerds_program(json_member(table, "default_runtime"));
    if (is_empty(program))
        return;
    VEC_PUSH(arena, reading->names, "default");
    add_runtime(arena, engine, (Handler){"default", program, path});
    take_default(arena, engine, "default", path, reading->names);
}

static void take_plugins(Arena *arena, Reading *reading, json_object *top, const char *path) {
    int64_t version = MAX(json_member_integer(top, "version"), 1);
    FOR_STRINGS (name, STRINGS(CRI_1, CRI_2, CRI_3)) {
        json_object *plugin = json_member(json_member(top, "plugins"), name);
        if (plugin && reads_plugin(reading, version, name))
            take_plugin(arena, reading, plugin, path);
        else if (plugin && strstr(json_format(plugin), TOOLKIT_RUNTIME))
            reading->engine.ignored =
                arena_printf(arena,
                             "%s names NVIDIA's runtime under the plugin \"%s\", which is not its name in "
                             "version %d of the format.",
                             path, name, (int)(reading->merges ? version : reading->main_version));
    }
}

static void add_imports(Checkup *checkup, json_object *top, const char *path, Strings *paths) {
    Arena *arena = checkup->arena;
    FOR_JSON (import, json_member(top, "imports")) {
        const char *name = json_text(import.value);
        if (is_empty(name) || paths->n > ENGINE_FILES_MAX)
            continue;
        name = path_fold(arena,
                         path_is_absolute(name) ? name : path_join(arena, path_dirname(arena, path), name));
        /* A directory that cannot be listed stands for its files, which are then unknown. */
        const char *directory = path_dirname(arena, name);
        bool is_closed =
            is_roots_alone(checkup->host, directory) || host_resolve(checkup->host, name).error == EACCES;
        Strings found =
            strchr(name, '*') && !is_closed ? host_glob(checkup->host, name) : strings_of_one(arena, name);
        for (size_t i = 0; i < found.n && paths->n <= ENGINE_FILES_MAX; i++)
            strings_add(arena, paths, found.items[i]);
    }
}

static bool are_alike(const Engine *a, const Engine *b) {
    for (size_t i = 0; a->handlers.n == b->handlers.n && i < a->handlers.n; i++)
        if (!streq(a->handlers.items[i].program, b->handlers.items[i].program))
            return false;
    return a->handlers.n == b->handlers.n && !engine_default(a) == !engine_default(b) &&
           (a->has_default || !a->default_name) == (b->has_default || !b->default_name);
}

/* The program is large, so it is read only where its release matters. The distributions of Kubernetes keep
 * theirs out of sight, and write what it reads. */
static const Reading *choose_reading(Checkup *checkup, const Reading *older, const Reading *newer) {
    const Engine *engine = &newer->engine;
    if (newer->main_version > 2 || !engine->kind->ctk_name || !engine->program ||
        are_alike(&older->engine, engine))
        return newer;
    const Node *program = host_resolve(checkup->host, engine->program).node;
    return file_mentions(checkup->host, program, "github.com/containerd/containerd/v2") ? newer : older;
}

static void read_containerd(Checkup *checkup, Engine *engine) {
    Arena *arena = checkup->arena;
    Reading readings[] = {{*engine}, {*engine, .merges = true}};
    Strings paths = strings_of_one(arena, engine->file.path);
    for (size_t i = 0; i < paths.n; i++) {
        _cleanup_(document_done) Document document = {0};
        const char *path = paths.items[i];
        if (!take_file(checkup, engine, path, &containerd_keys, &document))
            return;
        int64_t version = MAX(json_member_integer(document.top, "version"), 1);
        if (i == 0)
            engine->is_version_1 =
                version == 1 && document.top && json_object_object_length(document.top) > 0;
        add_imports(checkup, document.top, path, &paths);
        if (version > CONTAINERD_VERSION_MAX || paths.n > ENGINE_FILES_MAX) {
            engine->file.unknown = version > CONTAINERD_VERSION_MAX
                                       ? "its version is newer than gpulib knows"
                                       : "it imports more files than gpulib reads";
            return;
        }
        if (i > 0 && host_resolve(checkup->host, path).error == ENOENT) {
            engine->file.error = arena_printf(arena, "the import %s does not exist", path);
            return;
        }
        FOR_ROWS (reading, readings) {
            reading->main_version = reading->main_version ?: version;
            take_plugins(arena, reading, document.top, path);
        }
    }
    Engine read = choose_reading(checkup, &readings[0], &readings[1])->engine;
    read.file = engine->file;
    read.changed = engine->changed;
    read.is_version_1 = engine->is_version_1;
    *engine = read;
}

static Strings files_in(Checkup *checkup, Engine *engine, const char *directory, const char *pattern) {
    Host *host = checkup->host;
    bool is_closed = is_roots_alone(host, directory);
    const Node *node = is_closed ? NULL : host_directory(host, directory);
    if (is_closed || (node && !host_can_list(host, node))) {
        engine->file =
            (SettingsFile){directory, .unknown = "you may not list it; ask again as root", .is_closed = true};
        return (Strings){0};
    }
    Strings paths = host_glob_in(host, directory, pattern);
    if (paths.n <= ENGINE_FILES_MAX)
        return paths;
    engine->file = (SettingsFile){directory, .unknown = "it has more files than gpulib reads"};
    return (Strings){0};
}

static const char *crios_program(json_object *runtime) {
    return json_member_text(runtime, "runtime_path");
}

static void read_crio(Checkup *checkup, Engine *engine) {
    Arena *arena = checkup->arena;
    Strings paths = strings_of_one(arena, engine->file.path);
    Strings drop_ins = files_in(checkup, engine, "/etc/crio/crio.conf.d", "*");
    FOR_EACH (path, drop_ins)
        if (!host_directory(checkup->host, path))
            VEC_PUSH(arena, paths, path);
    Strings names = {0};
    FOR_EACH (path, paths) {
        _cleanup_(document_done) Document document = {0};
        if (engine->file.unknown || !take_file(checkup, engine, path, &crio_keys, &document))
            return;
        json_object *table = json_member(json_member(document.top, "crio"), "runtime");
        take_runtimes(arena, engine, json_member(table, "runtimes"), crios_program, path, &names);
        take_default(arena, engine, json_member_text(table, "default_runtime"), path, names);
    }
}

static void read_hooks(Checkup *checkup, Engine *engine) {
    FOR_STRINGS (directory, STRINGS("/usr/share/containers/oci/hooks.d", "/etc/containers/oci/hooks.d")) {
        Strings paths = files_in(checkup, engine, directory, "*nvidia*.json");
        FOR_EACH (path, paths) {
            _cleanup_(document_done) Document document = {0};
            if (!take_file(checkup, engine, path, &hook_keys, &document))
                return;
            const char *program = json_member_text(json_member(document.top, "hook"), "path");
            if (program)
                add_runtime(checkup->arena, engine, (Handler){NULL, program, path});
        }
    }
}

#define BY(passage) (1U << PASSAGE_##passage)
#define RUNTIMES (BY(NAMED_RUNTIME) | BY(DEFAULT_RUNTIME) | BY(CDI))
#define DOCKER .read = read_docker, .passages = BY(HOOK) | RUNTIMES, .ctk_name = "docker"

/* Checked on 2026-12-31 against:
 *
 * - Docker: daemon/config/config.go and daemon/devices_nvidia_linux.go of moby/moby 026e1c9 and 168f07f.
 * - Its snap: the README of canonical/docker-snap 01b33b9.
 * - Docker Desktop: the page on its GPU support in Docker's manual, and NVIDIA/nvidia-docker#1711.
 * - containerd: cmd/containerd/server/config of containerd/containerd 301026e and v1.7.27, and 1.6.20 itself.
 * - k3s and RKE2: pkg/agent/containerd/runtimes.go of k3s-io/k3s 19e0259, and their option default-runtime.
 * - MicroK8s: containerd-template.toml of canonical/microk8s 08a8c4a.
 * - CRI-O and hooks: pkg/config and cmd/nvidia-ctk/runtime of NVIDIA/nvidia-container-toolkit d34b3046.
 * - Apptainer: internal/pkg/util/paths/resolve.go of apptainer/apptainer 132c8e6.
 * - enroot: conf/hooks/98-nvidia.sh of NVIDIA/enroot 8ea147d.
 */
static const EngineKind kinds[] = {
    {"Docker", FAMILY_DOCKER, STRINGS("dockerd"), STRINGS("cri-dockerd"), "/etc/docker/daemon.json", DOCKER,
     .units = STRINGS("docker.service"), .started = "/run/docker.pid"},
    {"Rootless Docker", FAMILY_DOCKER, .file = ".config/docker/daemon.json", DOCKER,
     .units = STRINGS("docker.service")},
    {"Docker's snap", FAMILY_DOCKER, STRINGS("/snap/docker/current/bin/dockerd"),
     .file = "/var/snap/docker/current/config/daemon.json", .read = read_docker,
     .passages = BY(NAMED_RUNTIME) | BY(DEFAULT_RUNTIME), .units = STRINGS("snap.docker.dockerd.service"),
     .own_lines = STRINGS("snap set docker nvidia-support.disabled=false", "snap restart docker"),
     .is_confined = true},
    {"Docker Desktop", FAMILY_DOCKER, STRINGS("/opt/docker-desktop/bin/com.docker.backend"),
     .is_confined = true},
    {"containerd", FAMILY_KUBERNETES, STRINGS("containerd"), STRINGS("kubelet"),
     "/etc/containerd/config.toml", read_containerd, RUNTIMES, .units = STRINGS("containerd.service"),
     .started = "/run/containerd/containerd.sock", .ctk_name = "containerd"},
    {"k3s", FAMILY_KUBERNETES, STRINGS("k3s"), STRINGS("k3s"),
     "/var/lib/rancher/k3s/agent/etc/containerd/config.toml", read_containerd, RUNTIMES,
     .units = STRINGS("k3s.service", "k3s-agent.service"), .settings = "/etc/rancher/k3s/config.yaml.d"},
    {"RKE2", FAMILY_KUBERNETES, STRINGS("rke2", "/opt/rke2/bin/rke2"), STRINGS("rke2", "/opt/rke2/bin/rke2"),
     "/var/lib/rancher/rke2/agent/etc/containerd/config.toml", read_containerd, RUNTIMES,
     .units = STRINGS("rke2-server.service", "rke2-agent.service"),
     .settings = "/etc/rancher/rke2/config.yaml.d"},
    {"MicroK8s", FAMILY_KUBERNETES, STRINGS("/snap/microk8s/current/bin/containerd"),
     STRINGS("/snap/microk8s/current/bin/containerd"), "/var/snap/microk8s/current/args/containerd.toml",
     read_containerd, RUNTIMES, .units = STRINGS("snap.microk8s.daemon-containerd.service"),
     .own_lines = STRINGS("microk8s enable nvidia")},
    {"CRI-O", FAMILY_KUBERNETES, STRINGS("crio"), STRINGS("crio"), "/etc/crio/crio.conf", read_crio, RUNTIMES,
     .units = STRINGS("crio.service"), .started = "/run/crio/crio.sock", .ctk_name = "crio"},
    {"Podman", FAMILY_PODMAN, STRINGS("podman"), .file = "/etc/containers", .read = read_hooks,
     .passages = BY(CDI) | BY(HOOK)},
    {"Apptainer", FAMILY_APPTAINER, STRINGS("apptainer", "singularity"),
     .file = "/etc/apptainer/nvliblist.conf", .passages = BY(CACHE)},
    {"enroot", FAMILY_ENROOT, STRINGS("enroot"), .file = "/etc/enroot/hooks.d/98-nvidia.sh",
     .passages = BY(CLI)},
};

bool engine_offers(const Engine *engine, Passage passage) {
    return engine->kind->passages & 1U << passage;
}

const char *engine_usage(Arena *arena, const Engine *engine) {
    static const ContainerId containers[] = {[FAMILY_DOCKER] = CONTAINER_DOCKER,
                                             [FAMILY_PODMAN] = CONTAINER_PODMAN,
                                             [FAMILY_KUBERNETES] = CONTAINER_KUBERNETES,
                                             [FAMILY_APPTAINER] = CONTAINER_APPTAINER,
                                             [FAMILY_ENROOT] = CONTAINER_ENROOT};
    if (engine->kind->is_confined)
        return "Create the container again with `docker run --runtime nvidia --gpus all`.";
    return container_words(arena, &container_kinds[containers[engine->kind->family]], GIVE_NVIDIA_GPU,
                           (ContainerBlanks){0});
}

const Handler *engine_handler(const Engine *engine, const char *name) {
    for (size_t i = 0; name && i < engine->handlers.n; i++)
        if (streq_ptr(engine->handlers.items[i].name, name))
            return &engine->handlers.items[i];
    return NULL;
}

const Handler *engine_default(const Engine *engine) {
    return engine_handler(engine, engine->default_name);
}

const char *engine_unit(Host *host, const Engine *engine) {
    const char *const *units = engine->kind->units;
    for (const char *const *unit = units; unit && *unit; unit++)
        FOR_STRINGS (directory, STRINGS("/etc/systemd/system/multi-user.target.wants", "/etc/systemd/system"))
            if (host_entry(host, path_join(host_arena(host), directory, *unit)))
                return *unit;
    return units ? units[0] : NULL;
}

int64_t engine_start_time(Host *host, const Engine *engine) {
    /* Those that look for the runtime write their file anew at each start. */
    const char *path = engine->kind->settings ? engine->kind->file : engine->kind->started;
    const Node *node = path && !is_roots_alone(host, path) ? host_resolve(host, path).node : NULL;
    return node ? node->modified : 0;
}

static bool gives_options(const char *line) {
    return *line != '#' && matches_any(line, STRINGS("*--add-runtime*", "*--default-runtime*", "*--config*"));
}

/* For each line that does, which of the engines' own files it names. */
static const char *keep_options(Arena *arena, const char *text, const void *data) {
    (void)data;
    Strings lines = text_words(arena, text, "\n");
    Buffer kept = {0};
    FOR_EACH (line, lines) {
        if (!gives_options(line))
            continue;
        buffer_add(arena, &kept, "\n--config ");
        FOR_ROWS (kind, kinds)
            if (kind->file && strstr(line, kind->file))
                buffer_add(arena, &kept, kind->file);
    }
    return buffer_text(&kept);
}

/* A unit of the administrator's may give the engine other files, or runtimes that no file has. */
static void admit_options(Checkup *checkup, Engine *engine) {
    Arena *arena = checkup->arena;
    const char *unit = arena_printf(arena, "/etc/systemd/system/%s", engine_unit(checkup->host, engine));
    Strings paths = host_glob_in(checkup->host, arena_printf(arena, "%s.d", unit), "*.conf");
    VEC_PUSH(arena, paths, unit);
    FOR_EACH (path, paths) {
        const char *text = "";
        settings_read_text(checkup->host, path, "engine options", keep_options, &text);
        Strings lines = text_words(arena, text, "\n");
        FOR_EACH (line, lines)
            if (gives_options(line) && !strstr(line, engine->kind->file)) {
                engine->has_options = true;
                engine->file = (SettingsFile){
                    path, .unknown = "gpulib does not follow the options that it gives the engine"};
            }
    }
}

/* NULL unless the caller has set up rootless Docker. */
static const char *users_file(Checkup *checkup, const EngineKind *kind, Environment environment) {
    Arena *arena = checkup->arena;
    const char *home = environment_get(environment, "HOME");
    if (!home || !path_is_absolute(home) || host_options(checkup->host)->caller == 0 ||
        !system_program(checkup->host, "rootlesskit"))
        return NULL;
    host_refuse(checkup->host, "HOME");
    const char *unit = arena_printf(arena, "%s/.config/systemd/user/%s", home, kind->units[0]);
    return !host_refusal(checkup->host) && host_exists(checkup->host, unit)
               ? path_join(arena, home, kind->file)
               : NULL;
}

Engines engines_find(Checkup *checkup, const Request *request, Environment environment) {
    Host *host = checkup->host;
    Engines engines = {0};
    FOR_ROWS (kind, kinds) {
        Engine engine = {kind, any_program(host, kind->programs), .file.path = kind->file};
        if (!kind->programs)
            engine.file.path =
                request && request->families & kind->family ? users_file(checkup, kind, environment) : NULL;
        if (kind->programs ? !engine.program : !engine.file.path)
            continue;
        engine.runs_pods = any_program(host, kind->pod_programs);
        if (kind->read)
            kind->read(checkup, &engine);
        if (kind->ctk_name && kind->programs)
            admit_options(checkup, &engine);
        VEC_PUSH(checkup->arena, engines, engine);
    }
    return engines;
}
