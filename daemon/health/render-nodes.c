/* The nodes that the kernel's own GPU drivers make as they start: the render nodes, and AMD's /dev/kfd. */
#include "health/kfd.h"
#include "health/nodes.h"

static void report_empty_topology(const Inspection *inspection, const Card *card) {
    Checkup *checkup = inspection->checkup;
    Arena *arena = checkup->arena;
    Finding *finding = findings_add(arena, &checkup->findings,
                                    inspection_error(inspection, CAUSE_UNSUPPORTED_GPU, card->address),
                                    "amdgpu drives the %s at %s, but does not offer it to ROCm.",
                                    card_name(checkup->host, card), card->address);
    finding_add_evidence(arena, finding, "The topology in " KFD_TOPOLOGY " holds no GPU.");
    hint_add_inspection(
        arena,
        finding_add_hint(
            arena, finding, true,
            "Read what kfd says in the kernel log. \"PCI rejects atomics\" calls for a slot that "
            "has PCIe atomics; a card that is too new for the kernel, for a newer kernel."),
        STRINGS("journalctl", "--dmesg", "--grep", "kfd"));
    finding_add_hint(arena, finding, false,
                     "Use a build of the program for Vulkan or for Mesa's OpenCL, which need no KFD.");
}

/* A partition has a render node of its own, which only the topology tells. */
static Strings with_partitions(Checkup *checkup, Strings nodes) {
    const Topology *topology = kfd_topology(checkup->host);
    Strings all = topology->complete && topology->gpus.n > 0 ? (Strings){0} : nodes;
    FOR_EACH (gpu, topology->gpus)
        if (gpu.render_node)
            strings_add(checkup->arena, &all, gpu.render_node);
    return all.n > 0 ? all : nodes;
}

/* ROCm passes over a GPU whose node is absent or closed by a cgroup, and gives up at any other error. */
static void check_every_render_node(const Inspection *inspection) {
    const Topology *topology = kfd_topology(inspection->checkup->host);
    FOR_EACH (gpu, topology->gpus) {
        const Node *node =
            gpu.render_node ? host_resolve(inspection->checkup->host, gpu.render_node).node : NULL;
        if (node && node_access_error(inspection->checkup, node) == EACCES) {
            report_node_mode(inspection, node, S_IRGRP | S_IWGRP);
            return;
        }
    }
}

static void check_compute_nodes(const Inspection *inspection, const Card *bound, Strings nodes) {
    Checkup *checkup = inspection->checkup;
    const char *shared = gpu_vendor(bound->vendor)->shared_node;
    const Topology *topology = bound->vendor == PCI_VENDOR_AMD ? kfd_topology(checkup->host) : NULL;
    if (topology && topology->complete && topology->gpus.n + topology->n_closed == 0) {
        report_empty_topology(inspection, bound);
        return;
    }
    if (topology)
        nodes = with_partitions(checkup, nodes);

    const char *missing = nodes.n > 0 ? nodes.items[0] : NULL;
    FOR_EACH (node, nodes)
        missing = host_exists(checkup->host, node) ? NULL : missing;
    if (shared && !host_exists(checkup->host, shared))
        missing = shared;

    if (missing)
        advise_kernel_log(checkup, report_missing_node(inspection, missing), bound->driver);
    else if ((!shared || check_node_access(inspection, strings_of_one(checkup->arena, shared))) &&
             check_node_access(inspection, nodes) && topology)
        check_every_render_node(inspection);
}

void check_compute_devices(Checkup *checkup, Cards cards, unsigned vendor, const char *library) {
    Inspection inspection = {checkup, vendor == PCI_VENDOR_AMD ? GIVE_AMD_GPU : GIVE_INTEL_GPU, library};
    const Card *bound = NULL;
    const Card *unbound = NULL;
    Strings nodes = {0};
    for (const Card *card = cards.items; card && card < cards.items + cards.n; card++) {
        if (card->vendor != vendor || card->passthrough)
            continue;
        if (!card->driver || !matches_any(card->driver, gpu_vendor(vendor)->kernel_drivers)) {
            unbound = card;
            continue;
        }
        bound = bound ?: card;
        if (card_render_node(checkup->host, card))
            VEC_PUSH(checkup->arena, nodes, card_render_node(checkup->host, card));
    }

    if (bound) {
        check_compute_nodes(&inspection, bound, nodes);
    } else if (unbound) {
        check_unbound_card(checkup, unbound, gpu_vendor(vendor)->kernel_drivers[0], library);
    } else if (pci_read_bus(checkup->host).complete) {
        Finding *finding = findings_add(checkup->arena, &checkup->findings,
                                        inspection_error(&inspection, CAUSE_NO_GPU, library),
                                        "This machine has no %s GPU of its own.", gpu_vendor_name(vendor));
        finding_add_hint(checkup->arena, finding, false,
                         "Run this on a machine that has one, or use a build of the program for the hardware "
                         "that is here.");
    }
}

void check_render_node(Checkup *checkup, const Card *card, const char *library) {
    Inspection inspection = {checkup,
                             card->vendor == PCI_VENDOR_NVIDIA  ? GIVE_NVIDIA_GPU
                             : card->vendor == PCI_VENDOR_INTEL ? GIVE_INTEL_GPU
                                                                : GIVE_RENDER_NODE,
                             library};
    const char *node = card_render_node(checkup->host, card);
    if (!node)
        return;
    if (host_exists(checkup->host, node)) {
        check_node_access(&inspection, strings_of_one(checkup->arena, node));
        return;
    }
    advise_kernel_log(checkup, report_missing_node(&inspection, node), card->driver);
}
