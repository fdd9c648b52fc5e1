/* The kernel's side on a Jetson. The nodes are those of devices.csv, by which NVIDIA's container toolkit
 * passes the GPU in (its testdata for Orin and Thor, checked on 2026-12-26). */
#include "health/nodes.h"

/* Some releases give it mode 0440, so reading has to do. */
#define MEMORY_NODE "/dev/nvmap"

/* Each has a new name and an old one. */
static const char *const control_nodes[] = {"/dev/nvgpu/igpu0/ctrl", "/dev/nvhost-ctrl-gpu", NULL};
static const char *const power_nodes[] = {"/dev/nvgpu/igpu0/power", "/dev/nvhost-power-gpu", NULL};

static Strings existing(Checkup *checkup, const char *const *paths) {
    Strings found = {0};
    FOR_STRINGS (path, paths)
        if (host_exists(checkup->host, path) || host_could_not_see(checkup->host, path))
            VEC_PUSH(checkup->arena, found, path);
    return found;
}

/* Thor's GPU is a card on the PCI bus, with NVIDIA's usual module. */
static bool has_card_on_bus(Checkup *checkup) {
    Cards cards = pci_read_bus(checkup->host).cards;
    FOR_EACH (card, cards)
        if (streq_ptr(card.driver, "nvidia"))
            return true;
    return false;
}

static void check_gpu_nodes(const Inspection *inspection, Strings nodes) {
    if (nodes.n > 0)
        check_node_access(inspection, nodes);
    else if (has_card_on_bus(inspection->checkup))
        check_nvidia_devices(inspection->checkup, false);
    else
        advise_kernel_log(inspection->checkup, report_missing_node(inspection, control_nodes[1]), "nvgpu");
}

bool check_tegra_devices(Checkup *checkup, const char *library) {
    Inspection inspection = {checkup, GIVE_JETSON_GPU, library};
    size_t n_before = checkup->findings.n;
    const Node *memory = host_resolve(checkup->host, MEMORY_NODE).node;
    Strings gpu = existing(checkup, control_nodes);
    if (gpu.n == 0)
        gpu = existing(checkup, power_nodes);

    if (!memory && gpu.n == 0 && !checkup->machine->container && !is_tegra_soc(checkup->host))
        unchecked_add(checkup->arena, &checkup->unchecked, "the kernel driver",
                      "these are a Jetson's files, but the kernel does not show a Jetson");
    else if (!memory)
        advise_kernel_log(checkup, report_missing_node(&inspection, MEMORY_NODE), "nvmap");
    else if (check_node_readable(&inspection, memory))
        check_gpu_nodes(&inspection, gpu);
    return checkup->findings.n == n_before;
}
