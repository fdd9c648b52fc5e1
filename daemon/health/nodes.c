#include "health/nodes.h"

#include "base/path.h"
#include "health/container-access.h"
#include "health/container-driver.h"
#include "host/accounts.h"

Finding inspection_error(const Inspection *inspection, Cause cause, const char *subject) {
    return (Finding){
        .cause = cause, .severity = SEVERITY_ERROR, .library = inspection->library, .subject = subject};
}

Finding *report_node_mode(const Inspection *inspection, const Node *node, mode_t rights) {
    Checkup *checkup = inspection->checkup;
    Arena *arena = checkup->arena;
    Finding *finding = findings_add(arena, &checkup->findings,
                                    inspection_error(inspection, CAUSE_DEVICE_PERMISSION, node->path),
                                    "%s may not use %s.", host_subject(checkup->host), node->path);
    if (checkup->machine->container && (node->mode & DEFFILEMODE) == DEFFILEMODE) {
        advise_container_policy(checkup, finding);
        return finding;
    }
    if (group_is_unmapped(checkup, node))
        finding_add_evidence(
            arena, finding,
            "It has mode %04o, and belongs to a group of the host's that has no id in this user namespace. "
            "Not even root in there overrides that.",
            node->mode & ALLPERMS);
    else
        finding_add_evidence(arena, finding,
                             node->name ? "It has mode %04o, and belongs to group %s."
                                        : "First use gives it mode %04o, and group %s.",
                             node->mode & ALLPERMS, inner_group_name(checkup, node));

    bool serves_group = (node->mode & rights) == rights;
    if (advise_container_group(checkup, finding, node, serves_group))
        return finding;
    if (node->gid == 0 || !serves_group || checkup->machine->container) {
        finding_add_hint(
            arena, finding, true,
            "%s the device a group that may read and write it, and join that group: by a udev "
            "rule, or for NVIDIA by the module options NVreg_DeviceFileGID and NVreg_DeviceFileMode.",
            checkup->machine->container ? "On the host, give" : "Give");
    } else {
        const char *group = group_name(checkup->host, node->gid);
        const char *user = user_name(checkup->host, host_options(checkup->host)->caller);
        Hint *hint =
            finding_add_hint(arena, finding, true, "Join the group %s, and then log in again.", group);
        Action join = action_running(arena, ACTION_JOIN_GROUP, STRINGS("usermod", "-aG", group, user));
        join.name = group;
        join.value = user;
        if (user)
            VEC_PUSH(arena, hint->actions, join);
    }
    return finding;
}

void report_cgroup(const Inspection *inspection, const Node *node) {
    Checkup *checkup = inspection->checkup;
    Finding *finding = findings_add(checkup->arena, &checkup->findings,
                                    inspection_error(inspection, CAUSE_DEVICE_PERMISSION, node->path),
                                    "A device cgroup denies you %s, whatever its mode.", node->path);
    finding_add_hint(checkup->arena, finding, false, "%s",
                     checkup->machine->container
                         ? words_for_node(checkup, ALLOW_DEVICE, node->path)
                         : "Ask for a GPU: in Slurm with --gpus=1, in a systemd unit with DeviceAllow=.");
}

int node_access_error(Checkup *checkup, const Node *node) {
    return checkup->for_a_user ? host_device_access(checkup->host, node) : 0;
}

bool node_is_denied(Checkup *checkup, const Node *node) {
    int error = node_access_error(checkup, node);
    return error != 0 && !error_is_unknown(error);
}

bool check_node_access(const Inspection *inspection, Strings paths) {
    const Node *denied = NULL;
    FOR_EACH (path, paths) {
        const Node *node = host_resolve(inspection->checkup->host, path).node;
        if (node ? !node_is_denied(inspection->checkup, node)
                 : host_could_not_see(inspection->checkup->host, path))
            return true;
        denied = denied ? denied : node;
    }
    if (denied && node_access_error(inspection->checkup, denied) == EPERM)
        report_cgroup(inspection, denied);
    else if (denied)
        report_node_mode(inspection, denied, S_IRGRP | S_IWGRP);
    return !denied;
}

/* The host judges reading and writing together. Where that is refused, the mode tells. */
bool check_node_readable(const Inspection *inspection, const Node *node) {
    Checkup *checkup = inspection->checkup;
    const Identity *user = host_options(checkup->host)->identity ?: &host_facts(checkup->host)->self;
    mode_t right = identity_has_group(user, node->gid) ? S_IRGRP : S_IROTH;
    int error = node_access_error(checkup, node);
    bool is_closed = error == EACCES && !(node->mode & (user->user == node->uid ? S_IRUSR : right));
    if (error == EPERM)
        report_cgroup(inspection, node);
    else if (is_closed)
        report_node_mode(inspection, node, S_IRGRP);
    return error != EPERM && !is_closed;
}

static void report_node_not_passed_in(const Inspection *inspection, const char *path) {
    Checkup *checkup = inspection->checkup;
    const Machine *machine = checkup->machine;
    bool is_uvm = streq(path, UVM_NODE);
    bool is_nvidias = starts_with(path, "/dev/nvidia");
    Finding *finding = findings_add(
        checkup->arena, &checkup->findings,
        inspection_error(inspection, is_uvm ? CAUSE_DEVICE_NODE_MISSING : CAUSE_CONTAINER_WITHOUT_DRIVER,
                         path),
        "This %s was started without %s.", machine->container->noun, path);
    if (is_nvidias && reads_toolkit_variables(machine->container) &&
        streq_ptr(machine->visible_devices, "none"))
        finding_add_evidence(checkup->arena, finding,
                             "NVIDIA_VISIBLE_DEVICES is \"none\", which asks for the driver and for no GPU.");
    /* A runtime that has acted leaves the control node. */
    ContainerRepair repair =
        streq(path, "/dev/nvidiactl") ? nvidia_request_for(machine) : inspection->passing;
    /* The toolkit makes the others by itself. */
    bool needs_making = is_uvm || (is_nvidias && machine->container->supply != SUPPLY_TOOLKIT);
    finding_add_hint(checkup->arena, finding, false, "%s%s",
                     needs_making
                         ? arena_printf(checkup->arena,
                                        "If the host lacks it too, run `nvidia-modprobe %s` there first. ",
                                        is_uvm ? "-u -c0" : "-c0 -c255")
                         : "",
                     words_for_node(checkup, repair, path));
}

Finding *report_missing_node(const Inspection *inspection, const char *path) {
    Checkup *checkup = inspection->checkup;
    if (host_could_not_see(checkup->host, path) ||
        host_could_not_see(checkup->host, path_dirname(checkup->arena, path)))
        return NULL;
    if (!checkup->machine->container)
        return findings_add(checkup->arena, &checkup->findings,
                            inspection_error(inspection, CAUSE_DEVICE_NODE_MISSING, path),
                            "%s does not exist.", path);

    report_node_not_passed_in(inspection, path);
    return NULL;
}

void advise_kernel_log(Checkup *checkup, Finding *finding, const char *module) {
    if (finding)
        finding_add_hint(
            checkup->arena, finding, true,
            "Read the kernel log: %s should have made it as it started, and says there why it did not.",
            module);
}
