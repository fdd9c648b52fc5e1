#include "health/machine.h"

#include "base/path.h"
#include "formats/settings.h"
#include "health/container.h"

static const char *read_module_version(Host *host) {
    FOR_STRINGS (path, STRINGS(NVIDIA_BANNER, "/sys/module/nvidia/version")) {
        const char *text = host_read_kernel_text(host, path);
        const char *version = text ? module_version_parse(host_arena(host), text) : NULL;
        if (version)
            return version;
    }
    return NULL;
}

bool nvidia_module_is_open(Host *host) {
    return strstr(host_read_kernel_text(host, NVIDIA_BANNER) ?: "", "Open Kernel Module");
}

/* A container that was not given the node still sees the adapter on the bus. */
static bool has_wsl_adapter(Host *host) {
    return host_exists(host, WSL_NODE) || host_glob(host, "/sys/bus/pci/drivers/dxgkrnl/*:*").n > 0;
}

bool is_tegra_soc(Host *host) {
    const char *family = host_read_kernel_constant(host, "/sys/devices/soc0/family");
    return family && starts_with(family, "Tegra");
}

bool has_nvgpu(Host *host) {
    return host_exists(host, "/dev/nvgpu") || host_exists(host, "/dev/nvhost-ctrl-gpu");
}

Machine machine_read(Host *host) {
    if (host_options(host)->offline)
        return (Machine){.image = true, .container = container_of(host, (Environment){0}, false)};
    Machine machine = {
        .module_version = read_module_version(host),
        .wsl = has_wsl_adapter(host),
        .tegra = host_exists(host, "/etc/nv_tegra_release") || is_tegra_soc(host),
    };
    machine.container = container_of(host, (Environment){0}, machine.wsl);
    return machine;
}

bool kernel_side_is_unseen(const Host *host) {
    BlindSpots spots = host_blind_spots(host);
    FOR_EACH (spot, spots)
        if (matches_any(spot.path, STRINGS("/dev", "/dev/*", "/proc/*", "/sys", "/sys/*", "*/lib/modules*",
                                           "*/modprobe.d*")))
            return true;
    return false;
}

Gpus machine_gpus(Host *host, const Machine *machine) {
    if (machine->image)
        return (Gpus){.nvidia = PRESENCE_UNKNOWN};
    PciBus bus = pci_read_bus(host);
    Gpus gpus = {bus.complete && !machine->wsl ? PRESENCE_ABSENT : PRESENCE_UNKNOWN, .cards = bus.cards};
    if (machine->module_version || machine->tegra || host_exists(host, "/dev/nvidiactl") ||
        (machine->wsl && host_exists(host, WSL_LIBRARIES "/libcuda.so.1")))
        gpus.nvidia = PRESENCE_PRESENT;

    FOR_EACH (card, gpus.cards) {
        if (card.vendor == PCI_VENDOR_NVIDIA)
            gpus.nvidia = PRESENCE_PRESENT;
        else
            strings_add(host_arena(host), &gpus.other_vendors, gpu_vendor_name(card.vendor));
    }
    return gpus;
}

System machine_system(Host *host) {
    Arena *arena = host_arena(host);
    const char *text = host_read_text(host, "/etc/os-release");
    if (!text)
        text = host_read_text(host, "/usr/lib/os-release");
    if (!text)
        return (System){0};

    const char *id = os_release_value(arena, text, "ID");
    const char *like = os_release_value(arena, text, "ID_LIKE");
    Strings ids = text_words(arena, arena_printf(arena, "%s %s", id ? id : "", like ? like : ""), " ");
    return (System){distribution_by_ids(ids), os_release_value(arena, text, "VERSION_ID")};
}
