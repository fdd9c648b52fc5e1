/* Checked on 2026-12-31 against api/config/v1, cmd/nvidia-container-runtime-hook, cmd/nvidia-ctk-installer
 * and internal/modifier of NVIDIA/nvidia-container-toolkit d34b3046. */
#include "health/runtime-toolkit.h"

#include "base/path.h"
#include "health/cdi-files.h"
#include "host/what-if.h"

#define CONFIGURATION "nvidia-container-runtime/config.toml"
#define PACKAGE "nvidia-container-toolkit"

/* The texts are NULL where the file leaves the default. */
typedef struct Toolkit {
    const char *file;
    bool is_operators; /* whose pod writes the file anew at each start */
    const char *root;
    const char *ldconfig;
    const char *cli;
    const char *mode;
    Strings spec_directories;
    bool no_cgroups;
} Toolkit;

/* It has no setting for a secret. */
static const SelectedKeys toolkit_keys = {"toolkit", document_parse_toml, STRINGS("*")};

static const struct {
    const char *table;
    const char *key;
    json_type type;
} typed_keys[] = {
    {TOOLKIT_CLI, "root", json_type_string},        {TOOLKIT_CLI, "path", json_type_string},
    {TOOLKIT_CLI, "ldconfig", json_type_string},    {TOOLKIT_CLI, "no-cgroups", json_type_boolean},
    {TOOLKIT_CLI, "load-kmods", json_type_boolean}, {TOOLKIT_RUNTIME, "mode", json_type_string},
    {TOOLKIT_RUNTIME, "runtimes", json_type_array},
};

Finding *runtime_fault(RuntimeCheck *check, Cause cause, const char *subject, const char *summary, ...) {
    Arena *arena = check->checkup->arena;
    va_list arguments;
    va_start(arguments, summary);
    const char *text = arena_vprintf(arena, summary, arguments);
    va_end(arguments);
    return findings_add(arena, &check->checkup->findings, (Finding){cause, check->severity, "", subject},
                        "%s", text);
}

void runtime_suggest(RuntimeCheck *check, Hint hint) {
    FOR_EACH (known, check->hints)
        if (streq(known.summary, hint.summary))
            return;
    VEC_PUSH(check->checkup->arena, check->hints, hint);
}

bool has_stopped_at(const RuntimeCheck *check, Stop stop) {
    return check->request && check->request->stop == stop;
}

/* Most engines keep their files from users, who would read of it in every survey. But a node's answer stands
 * in for root's. */
bool admit_unknown_file(RuntimeCheck *check, const SettingsFile *file) {
    if (file->unknown && (check->request || !file->is_closed || host_options(check->checkup->host)->mounted))
        unchecked_add_entry(check->checkup->arena, &check->checkup->unchecked,
                            (Unchecked){file->path, file->unknown, .is_minor = !check->request});
    return file->unknown;
}

static bool has_driver(Host *host, const char *root) {
    FOR_STRINGS (directory, STRINGS("usr/lib64", "usr/lib/*-linux-gnu", "usr/lib", "lib64"))
        if (host_glob_in(host, root, path_join(host_arena(host), directory, "libnvidia-ml.so.*")).n > 0)
            return true;
    return false;
}

bool driver_is_in_container(Host *host) {
    return !is_roots_alone(host, DRIVER_CONTAINER) && has_driver(host, DRIVER_CONTAINER) &&
           !has_driver(host, "/");
}

Hint *advise_toolkit(RuntimeCheck *check, Finding *finding, const char *rest) {
    Arena *arena = check->checkup->arena;
    Distribution distribution = machine_system(check->checkup->host).distribution;
    const PackageManager *manager = package_manager_of(distribution);
    /* Where a part is left, the package manager takes the whole for installed. */
    bool is_damaged = system_program(check->checkup->host, TOOLKIT_HOOK) &&
                      system_program(check->checkup->host, TOOLKIT_CLI);
    Hint *hint =
        finding_add_hint(arena, finding, true,
                         "Install the NVIDIA Container Toolkit%s. Where the distribution has no " PACKAGE
                         ", first add NVIDIA's repository: see https://nvidia.github.io/libnvidia-container.",
                         rest);
    if (manager)
        VEC_PUSH(arena, hint->actions,
                 action_installing(arena, is_damaged ? manager->reinstall : manager->install,
                                   strings_of_one(arena, PACKAGE)));
    return hint;
}

static CdiFiles cdi_files_in(Host *host, Strings directories) {
    return directories.n > 0 ? cdi_files_read_in(host, directories) : cdi_files_read(host);
}

bool may_have_cdi_file(Host *host, Strings directories) {
    CdiFiles files = cdi_files_in(host, directories);
    FOR_EACH (file, files.files)
        if (file->vendor == PCI_VENDOR_NVIDIA)
            return true;
    return !cdi_files_are_known(&files, PCI_VENDOR_NVIDIA);
}

/* What is wrong within a file is for container-specs.c to say. */
bool check_cdi_devices(RuntimeCheck *check, const char *who, Strings directories) {
    Checkup *checkup = check->checkup;
    Arena *arena = checkup->arena;
    if (may_have_cdi_file(checkup->host, directories)) {
        CdiFiles files = cdi_files_in(checkup->host, directories);
        Strings devices = cdi_resolvable_devices(arena, &files, PCI_VENDOR_NVIDIA);
        if (devices.n > 0)
            strings_add(arena, &check->remarks,
                        arena_printf(arena, "This host's CDI files define %s.",
                                     strings_summarize(arena, devices, 4)));
        return true;
    }
    const char *directory = directories.n > 0 ? directories.items[0] : "/etc/cdi";
    bool has_ctk = system_program(checkup->host, TOOLKIT_CTK);
    Finding *finding =
        has_ctk ? runtime_fault(check, CAUSE_STALE_CONTAINER_SPEC, directory,
                                "%s takes the GPU from a CDI file, and there is none for NVIDIA's.", who)
                : runtime_fault(check, CAUSE_CONTAINER_TOOLKIT_MISSING, TOOLKIT_CTK,
                                "%s takes the GPU from a CDI file, and the NVIDIA Container Toolkit, which "
                                "writes one, is not installed.",
                                who);
    finding_add_evidence(arena, finding, "No file in %s defines a device of nvidia.com.",
                         directories.n > 0 ? strings_join(arena, directories, " or ")
                                           : "/etc/cdi or /run/cdi");
    Hint *hint = has_ctk ? finding_add_hint(arena, finding, true,
                                            "Generate one. That is needed again after every driver upgrade.")
                         : advise_toolkit(check, finding, ", and generate the file");
    hint_add_command(
        arena, hint,
        STRINGS(TOOLKIT_CTK, "cdi", "generate", arena_printf(arena, "--output=%s/nvidia.yaml", directory)));
    return false;
}

static void advise_operator(RuntimeCheck *check, Finding *finding, const char *component) {
    Arena *arena = check->checkup->arena;
    Hint *hint = finding_add_hint(arena, finding, false,
                                  "The GPU Operator's %s pod on this node provides that. Read its log, or "
                                  "delete it to have it made again.",
                                  component);
    hint_add_inspection(arena, hint, STRINGS("kubectl", "get", "pods", "--all-namespaces", "--output=wide"));
}

static void advise_setting(RuntimeCheck *check, Finding *finding, const Toolkit *toolkit, const char *summary,
                           const char *table, const char *setting) {
    Arena *arena = check->checkup->arena;
    if (toolkit->is_operators) {
        advise_operator(check, finding, "toolkit");
        return;
    }
    hint_add_command(
        arena, finding_add_hint(arena, finding, true, "%s", summary),
        STRINGS(TOOLKIT_CTK, "config", "--in-place", "--set", arena_printf(arena, "%s.%s", table, setting)));
}

static void report_syntax(RuntimeCheck *check, const Toolkit *toolkit, const char *error) {
    Arena *arena = check->checkup->arena;
    Finding *finding = runtime_fault(
        check, CAUSE_CONTAINER_CONFIG_INVALID, toolkit->file,
        "NVIDIA's container runtime cannot read %s, so no container that uses it will start.", toolkit->file);
    finding_add_evidence(arena, finding, "The error is: %s.", error);
    if (toolkit->is_operators) {
        advise_operator(check, finding, "toolkit");
        return;
    }
    Hint *hint =
        finding_add_hint(arena, finding, true, "Correct the file, or move it aside and write the defaults.");
    VEC_PUSH(arena, hint->actions,
             (Action){ACTION_MOVE_FILE, .path = toolkit->file,
                      .value = host_unused_path(check->checkup->host, toolkit->file, ".before")});
    hint_add_command(
        arena, hint,
        STRINGS(TOOLKIT_CTK, "config", "default", arena_printf(arena, "--output=%s", toolkit->file)));
}

static const char *wrong_type(Arena *arena, json_object *top) {
    FOR_ROWS (row, typed_keys) {
        json_object *value = json_member(json_member(top, row->table), row->key);
        if (value && !json_object_is_type(value, row->type))
            return arena_printf(arena, "%s.%s must be of the type %s", row->table, row->key,
                                json_type_to_name(row->type));
    }
    return NULL;
}

static const char *setting_of(Arena *arena, json_object *top, const char *table, const char *key) {
    const char *text = json_member_text(json_member(top, table), key);
    return is_empty(text) ? NULL : arena_strdup(arena, text);
}

static bool read_toolkit(RuntimeCheck *check, Toolkit *toolkit) {
    Arena *arena = check->checkup->arena;
    _cleanup_(document_done) Document document = {0};
    SettingsFile file = settings_read(check->checkup->host, toolkit->file, &toolkit_keys, &document);
    const char *error = file.error ?: wrong_type(arena, document.top);
    if (error)
        report_syntax(check, toolkit, error);
    toolkit->root = setting_of(arena, document.top, TOOLKIT_CLI, "root");
    toolkit->ldconfig = setting_of(arena, document.top, TOOLKIT_CLI, "ldconfig");
    toolkit->cli = setting_of(arena, document.top, TOOLKIT_CLI, "path");
    toolkit->mode = setting_of(arena, document.top, TOOLKIT_RUNTIME, "mode");
    json_object *modes = json_member(json_member(document.top, TOOLKIT_RUNTIME), "modes");
    toolkit->spec_directories = directories_in(arena, json_member(json_member(modes, "cdi"), "spec-dirs"));
    toolkit->no_cgroups = json_member_is_true(json_member(document.top, TOOLKIT_CLI), "no-cgroups");
    return !admit_unknown_file(check, &file) && !error;
}

bool operator_brings_driver(Host *host) {
    if (host_is_behind_remote_mount(host, OPERATOR_TOOLKIT "/.config"))
        return false;
    _cleanup_(document_done) Document document = {0};
    settings_read(host, OPERATOR_TOOLKIT "/.config/" CONFIGURATION, &toolkit_keys, &document);
    return json_member_is(json_member(document.top, TOOLKIT_CLI), "root", DRIVER_CONTAINER);
}

bool is_operators_node(Host *host) {
    return driver_is_in_container(host) || (operator_brings_driver(host) && !has_driver(host, "/"));
}

static bool is_gone(Host *host, const char *path) {
    return path_is_absolute(path) && !is_roots_alone(host, path) && host_resolve(host, path).error == ENOENT;
}

static bool check_mode(RuntimeCheck *check, const Toolkit *toolkit) {
    if (streq_ptr(toolkit->mode, "cdi") && !toolkit->is_operators)
        return check_cdi_devices(check, "In the mode \"cdi\", NVIDIA's container runtime",
                                 toolkit->spec_directories);
    if (!toolkit->mode || matches_any(toolkit->mode, STRINGS("auto", "legacy", "csv", "cdi", "jit-cdi")))
        return true;
    Finding *finding =
        runtime_fault(check, CAUSE_CONTAINER_CONFIG_INVALID, toolkit->file,
                      "%s sets the mode \"%s\", which NVIDIA's container runtime does not have.",
                      toolkit->file, toolkit->mode);
    /* A later release may have it. */
    finding->severity = check->request ? finding->severity : MAX(finding->severity, SEVERITY_WARNING);
    finding_add_evidence(check->checkup->arena, finding,
                         "The modes that gpulib knows are auto, legacy, csv, cdi and jit-cdi.");
    advise_setting(check, finding, toolkit, "Let it choose the mode.", TOOLKIT_RUNTIME, "mode=auto");
    return false;
}

static bool is_bare(Host *host, const char *root) {
    FOR_STRINGS (name, STRINGS("usr", "lib", "lib64"))
        if (!is_gone(host, path_join(host_arena(host), root, name)))
            return false;
    return true;
}

static bool check_driver_root(RuntimeCheck *check, const Toolkit *toolkit) {
    Host *host = check->checkup->host;
    Arena *arena = check->checkup->arena;
    bool is_hosts = !toolkit->root || streq(toolkit->root, "/");
    if (is_hosts ? !driver_is_in_container(host) : !is_bare(host, toolkit->root)) {
        check->needs_cache |= is_hosts && !streq_ptr(toolkit->mode, "cdi");
        return true;
    }
    Finding *finding = runtime_fault(check, CAUSE_WRONG_DRIVER_ROOT, is_hosts ? toolkit->file : toolkit->root,
                                     "NVIDIA's container runtime takes the driver from %s, which has none.",
                                     is_hosts ? "the host's root" : toolkit->root);
    if (is_hosts) {
        finding_add_evidence(arena, finding,
                             "This node's driver is in " DRIVER_CONTAINER
                             ", and %s does not name that as its root.",
                             toolkit->file);
        advise_setting(check, finding, toolkit, "Point it at the driver's container.", TOOLKIT_CLI,
                       "root=" DRIVER_CONTAINER);
        return false;
    }
    finding_add_evidence(arena, finding, "%s names it as the root.", toolkit->file);
    if (!has_driver(host, "/") &&
        (toolkit->is_operators || streq(path_fold(arena, toolkit->root), DRIVER_CONTAINER)))
        advise_operator(check, finding, "driver");
    else
        advise_setting(check, finding, toolkit, "Point it at the host's own driver.", TOOLKIT_CLI, "root=/");
    return false;
}

/* An "@" marks a path of the host. Newer releases add or drop Ubuntu's ".real" as needed, and refuse a path
 * without the mark. Older ones do neither, so those two count only after a failure. */
static void check_ldconfig(RuntimeCheck *check, const Toolkit *toolkit) {
    Host *host = check->checkup->host;
    Arena *arena = check->checkup->arena;
    if (!toolkit->ldconfig)
        return;
    const char *path = starts_with(toolkit->ldconfig, "@");
    const char *plain =
        path && ends_with(path, ".real") ? arena_strndup(arena, path, strlen(path) - strlen(".real")) : path;
    const char *real = path ? arena_printf(arena, "%s.real", plain) : NULL;
    bool has_failed = has_stopped_at(check, STOP_LDCONFIG);
    bool is_wrong = !path || is_gone(host, path);
    bool has_neither = path && is_gone(host, plain) && is_gone(host, real);
    if (has_failed && !is_wrong)
        runtime_suggest(
            check, (Hint){arena_printf(arena,
                                       "The ldconfig that %s names is there, so it ran and failed. "
                                       "Set `debug` under [" TOOLKIT_CLI
                                       "] to a file's path, start the container again, and read that log.",
                                       toolkit->file),
                          .needs_root = true});
    if (!has_neither && !(has_failed && is_wrong))
        return;
    Finding *finding =
        runtime_fault(check, CAUSE_CONTAINER_CONFIG_INVALID, toolkit->file, "%s names %s as ldconfig, %s.",
                      toolkit->file, path ?: toolkit->ldconfig,
                      path ? "which does not exist" : "without the \"@\" that marks a program of the host");
    /* Only the hook is sure to need it. */
    finding->severity = check->request ? finding->severity : MAX(finding->severity, SEVERITY_WARNING);
    advise_setting(check, finding, toolkit, "Name the host's own.", TOOLKIT_CLI,
                   host_exists(host, "/sbin/ldconfig.real") ? "ldconfig=@/sbin/ldconfig.real"
                                                            : "ldconfig=@/sbin/ldconfig");
}

/* One file serves the engines of root, which need the hook to open the devices in the container's cgroup, and
 * the rootless ones, where it may not. Some set it on purpose, and name the nodes with --device. */
static void check_cgroups(RuntimeCheck *check, const Toolkit *toolkit) {
    Arena *arena = check->checkup->arena;
    bool is_nested = check->checkup->machine->container;
    if (!toolkit->no_cgroups && has_stopped_at(check, STOP_CGROUP)) {
        Finding *finding =
            runtime_fault(check, CAUSE_CONTAINER_CONFIG_INVALID, toolkit->file,
                          "NVIDIA's hook tries to change the container's cgroup, which it may not %s.",
                          is_nested ? "inside another container" : "in a rootless engine");
        finding_add_evidence(arena, finding, "%s does not set no-cgroups.", toolkit->file);
        advise_setting(check, finding, toolkit,
                       is_nested ? "Have it leave cgroups alone."
                                 : "Have it leave cgroups alone. Root's containers then need CDI, or the "
                                   "nodes named with --device.",
                       TOOLKIT_CLI, "no-cgroups=true");
    }
    bool was_denied = has_stopped_at(check, STOP_DEVICE) || has_stopped_at(check, STOP_UNKNOWN);
    if (!toolkit->no_cgroups || is_nested ||
        (!has_stopped_at(check, STOP_DEVICE) && (check->is_rootless || (check->request && !was_denied))))
        return;
    Finding *finding = runtime_fault(
        check, CAUSE_CONTAINER_CONFIG_INVALID, toolkit->file,
        "%s sets no-cgroups, so the containers that root starts get the GPU's nodes and may not open them.",
        toolkit->file);
    finding->severity = has_stopped_at(check, STOP_DEVICE) ? finding->severity : SEVERITY_NOTE;
    finding_add_evidence(arena, finding, "Only a rootless engine needs that setting.");
    advise_setting(check, finding, toolkit,
                   "Switch it off, and create the container again. Rootless containers then need CDI.",
                   TOOLKIT_CLI, "no-cgroups=false");
}

/* The hook always runs nvidia-container-cli. The runtime runs the hook in the mode "legacy", which older
 * releases choose by themselves. */
static void check_programs(RuntimeCheck *check, const Toolkit *toolkit, const char *program) {
    Host *host = check->checkup->host;
    Arena *arena = check->checkup->arena;
    bool is_runtime = !matches_any(path_basename(program), STRINGS(TOOLKIT_HOOK, TOOLKIT_CLI, PACKAGE));
    bool needs_hook =
        is_runtime && (streq_ptr(toolkit->mode, "legacy") || has_stopped_at(check, STOP_PROGRAM));
    strings_add(arena, &check->programs, program);
    FOR_STRINGS (name, STRINGS(TOOLKIT_HOOK, toolkit->cli ?: TOOLKIT_CLI)) {
        bool is_hook = streq(name, TOOLKIT_HOOK);
        const char *path = system_program(host, name);
        if (toolkit->is_operators || (is_hook && !is_runtime))
            continue;
        if (path)
            strings_add(arena, &check->programs, path);
        if (path || (is_runtime && !needs_hook))
            continue;
        Finding *finding = runtime_fault(check, CAUSE_CONTAINER_TOOLKIT_MISSING, name,
                                         "%s runs %s, which is not installed.", path_basename(program), name);
        if (!is_hook && toolkit->cli && system_program(host, TOOLKIT_CLI))
            advise_setting(check, finding, toolkit, "Name the one that is.", TOOLKIT_CLI,
                           arena_printf(arena, "path=%s", system_program(host, TOOLKIT_CLI)));
        else
            advise_toolkit(check, finding, " with all its parts");
        return;
    }
}

void check_toolkit(RuntimeCheck *check, const char *program) {
    Host *host = check->checkup->host;
    Arena *arena = check->checkup->arena;
    const char *beside = arena_printf(arena, "%s/.config/" CONFIGURATION, path_dirname(arena, program));
    bool is_operators = !is_gone(host, beside);
    Toolkit toolkit = {is_operators ? beside : "/etc/" CONFIGURATION, is_operators};
    if (streq(path_basename(program), TOOLKIT_CLI)) {
        /* Who runs that one gives it options, and no file. */
        strings_add(arena, &check->programs, program);
        check->needs_cache = true;
        return;
    }
    if (!read_toolkit(check, &toolkit))
        return;
    check_programs(check, &toolkit, program);
    if (!check_mode(check, &toolkit) || !check_driver_root(check, &toolkit))
        return;
    check_ldconfig(check, &toolkit);
    check_cgroups(check, &toolkit);
}
