/* The fabric manager, without which the GPUs behind NVSwitches take no CUDA work. It ends at once unless it
 * is of the module's version and, on NVLink 5, has its subnet manager; so one that runs is taken to be right.
 *
 * Checked on 2026-12-31 against ubuntu24.04/nvidia-driver of NVIDIA/gpu-driver-container 06a208c, and
 * components/accelerator/nvidia/fabric-manager of leptonai/gpud 4a8de33a. */
#include "base/path.h"
#include "formats/unit-excerpt.h"
#include "formats/unit-file.h"
#include "health/card-binding.h"
#include "health/driver-setup.h"
#include "health/fabric-advice.h"
#include "health/node-options.h"
#include "host/text-excerpt.h"

#define PROGRAM "nv-fabricmanager"
#define PROCESS_NAME "nv-fabricmanage\n" /* as the kernel cuts it */
#define UNIT_FILE FABRIC_MANAGER_UNIT ".service"
#define PID_FILE "/run/nvidia-fabricmanager/nv-fabricmanager.pid"
#define LOG_FILE "/var/log/fabricmanager.log"
#define SUBJECT "the fabric manager"

enum {
    /* Its unit waits for the network, which may take minutes. */
    BOOT_SECONDS = 600,
};

/* The last two are the places of cgroup v1 and of the hybrid layout. */
static const char *const system_slices[] = {"/sys/fs/cgroup/system.slice",
                                            "/sys/fs/cgroup/systemd/system.slice",
                                            "/sys/fs/cgroup/unified/system.slice", NULL};

typedef enum Switches {
    SWITCHES_NONE,
    SWITCHES_ON_BUS,
    SWITCHES_NVLINK5,
    SWITCHES_UNKNOWN,
} Switches;

typedef struct Installation {
    const char *unit; /* its file, or NULL */
    bool is_masked;
    const Node *program; /* or NULL */
    bool in_driver_container;
} Installation;

/* Of the server chips from Blackwell on, all but GB200 and GB300, whose switches and manager are in other
 * trays. It spares other hosts the reading of product data, which is slow. The ids are from the README of
 * open-gpu-kernel-modules 595.45.04. */
static bool may_be_on_nvlink5_board(Host *host) {
    Entries gpus = host_list(host, host_directory(host, NVIDIA_GPUS));
    const char *id =
        gpus.n > 0 ? host_read_kernel_constant(
                         host, arena_printf(host_arena(host), PCI_DEVICES "/%s/device", gpus.items[0].name))
                   : NULL;
    return id && matches_any(id, STRINGS("0x29*", "0x[3-9]*")) &&
           !matches_any(id, STRINGS("0x2941*", "0x31c2*"));
}

/* NVLink 5's switches are not on the bus. A network adapter leads to them, and says so in its product data.
 */
static Switches find_bridges(Host *host) {
    Strings paths = host_glob(host, "/sys/class/infiniband/*/device/vpd");
    Switches switches = SWITCHES_NONE;
    FOR_EACH (path, paths) {
        Span data = {0};
        int r = host_read_kernel_file(host, path, &data);
        if (r == 0 && span_after(data, "SW_MNG").data)
            return SWITCHES_NVLINK5;
        if (r < 0 && r != -ENOENT)
            switches = SWITCHES_UNKNOWN;
    }
    return switches;
}

static bool unit_has_processes(Host *host) {
    FOR_STRINGS (slice, system_slices)
        if (!is_empty(
                host_read_kernel_text(host, path_join(host_arena(host), slice, UNIT_FILE "/cgroup.procs"))))
            return true;
    return false;
}

static Presence find_process(Host *host) {
    if (!host_read_kernel_constant(host, "/proc/1/comm"))
        return PRESENCE_UNKNOWN;
    Entries entries = host_list(host, host_directory(host, "/proc"));
    FOR_EACH (entry, entries)
        if (is_digit(*entry.name) &&
            streq_ptr(
                host_read_kernel_text(host, arena_printf(host_arena(host), "/proc/%s/comm", entry.name)),
                PROCESS_NAME))
            return PRESENCE_PRESENT;
    return host_could_not_see(host, "/proc") ? PRESENCE_UNKNOWN : PRESENCE_ABSENT;
}

/* The unit starts the program, or a script beside it. */
static const Node *program_of_unit(Host *host, const char *unit) {
    Arena *arena = host_arena(host);
    Settings settings = {0};
    unit_file_parse(arena, host_read_abridged_text(host, unit, "unit", abridge_unit) ?: "", "Service",
                    &settings);
    FOR_EACH (setting, settings) {
        Strings words = streq(setting.key, "ExecStart") ? unit_words(arena, setting.value) : (Strings){0};
        const char *command = words.n > 0 ? strchr(words.items[0], '/') : NULL;
        if (command)
            return host_resolve(host, path_join(arena, path_dirname(arena, command), PROGRAM)).node;
    }
    return NULL;
}

static Installation find_installation(Host *host) {
    Installation found = {.in_driver_container = host_exists(host, DRIVER_CONTAINER "/usr/bin/" PROGRAM)};
    FOR_STRINGS (directory, STRINGS("/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib")) {
        const char *path = arena_printf(host_arena(host), "%s/systemd/system/" UNIT_FILE, directory);
        const Node *entry = host_entry(host, path);
        if (entry && streq_ptr(entry->target, "/dev/null"))
            found.is_masked |= !found.unit;
        else if (entry && !found.unit)
            found.unit = path;
    }
    found.program = (found.unit ? program_of_unit(host, found.unit) : NULL)
                        ?: host_resolve(host, "/usr/bin/" PROGRAM).node;
    return found;
}

/* One that is kept in a place of its own has left its log. A pod's leaves nothing on the host. */
static bool has_left_no_trace(Host *host, const Installation *installation) {
    return !installation->program && host_resolve(host, LOG_FILE).error == ENOENT &&
           host_glob(host, "/sys/fs/cgroup/kubepods*").n == 0 &&
           host_glob(host, "/sys/fs/cgroup/systemd/kubepods*").n == 0;
}

/* Where processes are hidden, everyone still sees systemd's control groups. One that was started in another
 * way leaves its pid file, or has a driver container. */
static bool is_absent_by_files(Host *host, const Installation *installation) {
    bool sees_units = false;
    FOR_STRINGS (slice, system_slices)
        sees_units |= host_directory(host, slice) != NULL;
    return sees_units && !installation->in_driver_container && host_resolve(host, PID_FILE).error == ENOENT &&
           (installation->unit || has_left_no_trace(host, installation));
}

/* One that has written to its log in this boot has had its turn. */
static bool is_yet_to_start(Host *host, const Installation *installation) {
    const HostFacts *facts = host_facts(host);
    if (facts->now - facts->booted > BOOT_SECONDS * INT64_C(1000000000))
        return false;
    const Node *log = host_resolve(host, LOG_FILE).node;
    bool is_enabled =
        !installation->is_masked && host_glob(host, "/etc/systemd/system/*.wants/" UNIT_FILE).n > 0;
    return installation->in_driver_container || (is_enabled && !(log && log->modified > facts->booted));
}

static Finding *add_finding(Checkup *checkup, const char *summary) {
    Finding head = {CAUSE_FABRIC_MANAGER_MISSING, SEVERITY_ERROR, NVIDIA_LIBRARY, FABRIC_MANAGER_UNIT};
    Finding *finding = findings_add(checkup->arena, &checkup->findings, head, "%s", summary);
    finding_add_evidence(checkup->arena, finding,
                         "Without it, CUDA reports error 802, \"system not yet initialized\".");
    return finding;
}

static void report_other_version(Checkup *checkup, const char *version, bool is_nvlink5) {
    Finding *finding = add_finding(
        checkup,
        arena_printf(checkup->arena, "The fabric manager is version %s, and cannot start with driver %s.",
                     version, checkup->machine->module_version));
    if (streq_ptr(driver_setup(checkup->host)->on_disk.version, version))
        finding_add_hint(checkup->arena, finding, true, "Reboot: the module on the disk is of its version.")
            ->needs_reboot = true;
    else
        advise_installing_fabric_manager(checkup, finding, is_nvlink5);
}

static void report_stopped(Checkup *checkup, const Installation *installation, bool is_nvlink5) {
    Finding *finding =
        add_finding(checkup, "This machine has NVSwitches, and its fabric manager is not running.");
    if (installation->in_driver_container)
        finding_add_hint(
            checkup->arena, finding, true,
            "Read the log of the driver's container, which starts it, and restart that container.");
    else if (installation->unit || installation->is_masked)
        advise_starting_fabric_manager(checkup, finding, installation->is_masked, is_nvlink5);
    else
        finding_add_hint(checkup->arena, finding, true, "Start %s, for which there is no unit " UNIT_FILE ".",
                         installation->program->path);
}

static void explain_absence(Checkup *checkup, const Installation *installation, bool is_nvlink5) {
    bool is_own = !installation->in_driver_container;
    const char *version = is_own ? fabric_manager_version(checkup, installation->program) : NULL;
    if (is_own && !installation->program && !installation->unit)
        advise_installing_fabric_manager(
            checkup,
            add_finding(checkup, "This machine has NVSwitches, and no fabric manager to set them up."),
            is_nvlink5);
    else if (version && !streq(version, checkup->machine->module_version))
        report_other_version(checkup, version, is_nvlink5);
    /* An incomplete check neither drains a node nor resumes it, and is not kept. */
    else if (is_yet_to_start(checkup->host, installation))
        host_add_blind_spot(checkup->host, SUBJECT, "the machine is booting, and has yet to start it");
    else if (is_own && is_nvlink5 && !has_subnet_manager(checkup))
        advise_installing_fabric_manager(
            checkup,
            add_finding(checkup,
                        "The fabric manager cannot start: NVLink 5's switches need nvlsm beside it."),
            true);
    else
        report_stopped(checkup, installation, is_nvlink5);
}

/* The packages are read only if the program has changed since the boot. */
static void check_next_start(Checkup *checkup, bool is_nvlink5) {
    const Node *program = host_resolve(checkup->host, "/usr/bin/" PROGRAM).node;
    const char *version = program && program->changed > host_facts(checkup->host)->booted
                              ? fabric_manager_version(checkup, NULL)
                              : NULL;
    if (!version || streq(version, checkup->machine->module_version) ||
        streq_ptr(version, driver_setup(checkup->host)->on_disk.version))
        return;
    Finding *finding = add_finding(
        checkup,
        arena_printf(checkup->arena,
                     "The fabric manager on the disk is version %s, and will not start again with driver %s.",
                     version, checkup->machine->module_version));
    finding->severity = SEVERITY_WARNING;
    advise_installing_fabric_manager(checkup, finding, is_nvlink5);
}

static bool has_nvlink_disabled(Host *host) {
    return strstr(host_read_kernel_constant(host, NVIDIA_PARAMETERS) ?: "", "NvLinkDisable: 1");
}

void check_fabric_manager(Checkup *checkup) {
    Host *host = checkup->host;
    if (checkup->machine->container || !checkup->machine->module_version)
        return;
    bool on_bus = holds_nvswitch(host);
    if ((!on_bus && !(host_directory(host, "/sys/class/infiniband") && may_be_on_nvlink5_board(host))) ||
        has_nvlink_disabled(host))
        return;

    Presence process = unit_has_processes(host) ? PRESENCE_PRESENT : find_process(host);
    if (process == PRESENCE_PRESENT) {
        check_next_start(checkup, !on_bus);
        return;
    }
    Switches switches = on_bus ? SWITCHES_ON_BUS : find_bridges(host);
    if (switches == SWITCHES_UNKNOWN)
        unchecked_add(checkup->arena, &checkup->unchecked, SUBJECT,
                      "none was seen to run, and only root may read whether this machine needs one");
    if (switches == SWITCHES_NONE || switches == SWITCHES_UNKNOWN)
        return;

    /* The service's sandbox hides processes that its caller may see. */
    if (process == PRESENCE_UNKNOWN)
        host_refuse(host, "another process");
    Installation installation = find_installation(host);
    if (process == PRESENCE_ABSENT || is_absent_by_files(host, &installation))
        explain_absence(checkup, &installation, switches == SWITCHES_NVLINK5);
    else
        unchecked_add(checkup->arena, &checkup->unchecked, SUBJECT,
                      "its unit was not seen to run, and other users' processes are hidden");
}
