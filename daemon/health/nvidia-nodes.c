/* NVIDIA's device nodes. The kernel makes none: the libraries do at first use, and then also put back the
 * mode, owner and group of one that was changed. So a node is judged as it will be by then. */
#include <sys/sysmacros.h>

#include "health/modules.h"
#include "health/node-advice.h"
#include "health/node-options.h"
#include "health/nodes.h"
#include "host/accounts.h"

/* `docker -v` leaves a directory where a node was expected. */
static Nodes existing(Checkup *checkup, const char *pattern) {
    Strings paths = host_glob(checkup->host, pattern);
    Nodes nodes = {0};
    FOR_EACH (path, paths) {
        const Node *node = host_resolve(checkup->host, path).node;
        if (node && !S_ISDIR(node->mode))
            VEC_PUSH(checkup->arena, nodes, node);
    }
    return nodes;
}

static bool options_admit(Checkup *checkup, NodeOptions options) {
    const HostOptions *asker = host_options(checkup->host);
    bool overrides_modes = asker->identity ? asker->identity->overrides_modes : asker->caller == 0;
    if (!checkup->for_a_user || !options.is_known || overrides_modes ||
        (options.mode & DEFFILEMODE) == DEFFILEMODE)
        return true;
    mode_t rights = S_IROTH | S_IWOTH;
    if (asker->caller == options.owner)
        rights = S_IRUSR | S_IWUSR;
    else if (host_subject_is_in_group(checkup->host, options.group))
        rights = S_IRGRP | S_IWGRP;
    return (options.mode & rights) == rights;
}

static bool differs(const Node *node, NodeOptions options) {
    return options.modifies && ((node->mode & ACCESSPERMS) != options.mode || node->uid != options.owner ||
                                node->gid != options.group);
}

static bool will_be_reset(Checkup *checkup, const Node *node, NodeOptions options) {
    return checkup->for_a_user && !checkup->machine->container && differs(node, options) &&
           !judge_nvidia_helper(checkup, HELPER_RESETS_NODE).obstacle;
}

static bool will_be_usable(Checkup *checkup, const Node *node, NodeOptions options) {
    if (!will_be_reset(checkup, node, options) || node_access_error(checkup, node) == EPERM)
        return !node_is_denied(checkup, node);
    /* An access list outlasts a reset, with the new group's bits for its mask. */
    NodeOptions present = {true, true, node->uid, node->gid, node->mode};
    return options_admit(checkup, options) ||
           (!options_admit(checkup, present) && !node_is_denied(checkup, node) &&
            (options.mode & (S_IRGRP | S_IWGRP)) == (S_IRGRP | S_IWGRP));
}

static const Node *predicted(Checkup *checkup, const char *path, NodeOptions options) {
    return ARENA_NEW(checkup->arena, Node, path, .mode = options.mode, .uid = options.owner,
                     .gid = options.group);
}

const Node *node_at_first_use(Checkup *checkup, const char *path) {
    const Node *node = host_resolve(checkup->host, path).node;
    if (!matches_any(path, STRINGS(CONTROL_NODE, GPU_NODES, UVM_NODE)))
        return node;
    NodeOptions options = node_options(checkup, path);
    return !node || will_be_reset(checkup, node, options) ? predicted(checkup, path, options) : node;
}

static void report_closed_by_options(const Inspection *inspection, const char *path, NodeOptions options) {
    Checkup *checkup = inspection->checkup;
    Finding *finding = report_node_mode(inspection, predicted(checkup, path, options), S_IRGRP | S_IWGRP);
    const char *file = node_option_file(checkup, "DeviceFileMode");
    finding_add_evidence(
        checkup->arena, finding,
        "That follows from the module options NVreg_DeviceFileMode and NVreg_DeviceFileGID (%s).",
        file ?: NVIDIA_PARAMETERS);
}

static void report_denied(const Inspection *inspection, const Node *node, NodeOptions options) {
    Checkup *checkup = inspection->checkup;
    if (node_access_error(checkup, node) == EPERM) {
        report_cgroup(inspection, node);
    } else if (will_be_reset(checkup, node, options)) {
        report_closed_by_options(inspection, node->path, options);
    } else {
        Finding *finding = report_node_mode(inspection, node, S_IRGRP | S_IWGRP);
        if (!checkup->machine->container && differs(node, options) && options_admit(checkup, options))
            advise_resetting_nodes(checkup, finding);
    }
}

/* Where nobody is asking, root may be the one to use it first. */
static HelperVerdict judge_making(Checkup *checkup, const char *path) {
    if (!checkup->for_a_user)
        return (HelperVerdict){HELPER_WORKS};
    HelperVerdict verdict = judge_nvidia_helper(checkup, HELPER_MAKES_NODE);
    if (!verdict.obstacle && streq(path, UVM_NODE) && !module_is_loaded(checkup->host, "nvidia_uvm"))
        return judge_nvidia_helper(checkup, HELPER_LOADS_MODULE);
    return verdict;
}

static bool check_absent(const Inspection *inspection, const char *path, NodeOptions options) {
    Checkup *checkup = inspection->checkup;
    if (checkup->machine->container) {
        report_missing_node(inspection, path);
        return false;
    }
    HelperVerdict verdict = options.modifies ? judge_making(checkup, path) : (HelperVerdict){0};
    if (options.modifies && !verdict.obstacle) {
        bool admits = options_admit(checkup, options);
        if (!admits)
            report_closed_by_options(inspection, path, options);
        return admits;
    }

    Finding *finding = report_missing_node(inspection, path);
    if (finding && streq(path, UVM_NODE))
        finding_add_evidence(checkup->arena, finding,
                             "nvidia-smi works without it, and CUDA does not: that gives error 999.");
    if (finding && options.modifies)
        advise_first_use(checkup, finding, verdict);
    else if (finding)
        advise_static_nodes(checkup, finding, options);
    return false;
}

/* One of them has to be usable. `first` is the one to name where there is none. */
static bool check_nodes(const Inspection *inspection, const char *pattern, const char *first) {
    Checkup *checkup = inspection->checkup;
    Nodes nodes = existing(checkup, pattern);
    NodeOptions options = node_options(checkup, first);
    FOR_EACH (node, nodes)
        if (will_be_usable(checkup, node, options))
            return true;
    if (host_could_not_see(checkup->host, first))
        return true;
    if (nodes.n == 0)
        return check_absent(inspection, first, options);
    report_denied(inspection, nodes.items[0], options);
    return false;
}

/* 0 if the kernel lists no such character device. */
static unsigned major_number_of(Checkup *checkup, const char *name) {
    Strings lines =
        text_words(checkup->arena, host_read_kernel_text(checkup->host, "/proc/devices") ?: "", "\n");
    FOR_EACH (line, lines) {
        Strings words = text_words(checkup->arena, line, " ");
        if (words.n == 2 && streq(words.items[1], name))
            return leading_number(words.items[0]);
    }
    return 0;
}

/* The node outlives its module, whose major number is chosen anew at each load. */
static bool check_uvm_number(const Inspection *inspection) {
    Checkup *checkup = inspection->checkup;
    const Node *node = host_resolve(checkup->host, UVM_NODE).node;
    if (!node || !S_ISCHR(node->mode))
        return true;
    unsigned number = major_number_of(checkup, "nvidia-uvm");
    bool is_unloaded = number == 0 && !checkup->machine->container &&
                       major_number_of(checkup, "nvidia-caps") != 0 &&
                       !module_is_loaded(checkup->host, "nvidia_uvm");
    if (!is_unloaded && (number == 0 || number == major(node->special)))
        return true;
    HelperVerdict verdict =
        checkup->machine->container ? (HelperVerdict){0} : judge_making(checkup, UVM_NODE);
    if (!checkup->machine->container && !verdict.obstacle)
        return true;

    Finding *finding =
        findings_add(checkup->arena, &checkup->findings,
                     inspection_error(inspection, CAUSE_DEVICE_NODE_MISSING, node->path),
                     "%s is left over: it has major number %u, and %s.", node->path, major(node->special),
                     is_unloaded ? "nvidia-uvm is not loaded"
                                 : arena_printf(checkup->arena, "the driver now has %u", number));
    if (checkup->machine->container)
        finding_add_hint(checkup->arena, finding, true,
                         "Run `nvidia-modprobe -u -c0` on the host, and restart the container.");
    else
        advise_first_use(checkup, finding, verdict);
    return false;
}

void check_nvidia_devices(Checkup *checkup, bool needs_uvm) {
    Inspection inspection = {checkup, GIVE_NVIDIA_GPU, NVIDIA_LIBRARY};
    /* A real node may have outlived its module. */
    const Node *uvm = needs_uvm ? host_resolve(checkup->host, UVM_NODE).node : NULL;
    if (needs_uvm && (!uvm || S_ISCHR(uvm->mode)) && !checkup->machine->container &&
        check_uvm_module(checkup))
        return;
    if (check_nodes(&inspection, CONTROL_NODE, CONTROL_NODE) &&
        check_nodes(&inspection, GPU_NODES, "/dev/nvidia0") && needs_uvm && check_uvm_number(&inspection) &&
        check_nodes(&inspection, UVM_NODE, UVM_NODE))
        check_fabric_manager(checkup);
}

size_t count_usable_nvidia_gpus(Checkup *checkup) {
    size_t n_driven = host_list(checkup->host, host_directory(checkup->host, NVIDIA_GPUS)).n;
    Nodes nodes = existing(checkup, GPU_NODES);
    NodeOptions options = node_options(checkup, CONTROL_NODE);
    size_t n_denied = 0;
    FOR_EACH (node, nodes)
        n_denied += !will_be_usable(checkup, node, options);
    /* Outside a container, nodes appear as they are needed. */
    return MAX(nodes.n, checkup->machine->container ? 0 : n_driven) - n_denied;
}
