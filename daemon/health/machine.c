#include "health/machine.h"

#include "base/path.h"
#include "formats/settings.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define NVIDIA_VENDOR_ID "0x10de"

/* Display controllers, and processing accelerators. */
static const char *const gpu_classes[] = {"0x03*", "0x1200*", NULL};

static const struct {
    const char *id;
    const char *name;
} other_vendors[] = {{"0x1002", "AMD"}, {"0x8086", "Intel"}};

static const char *const container_marks[] = {"/.dockerenv",
                                              "/run/.containerenv",
                                              "/.singularity.d",
                                              "/run/secrets/kubernetes.io",
                                              "/run/systemd/container",
                                              NULL};

static const char *read_module_version(Host *host) {
    FOR_STRINGS (path, STRINGS("/proc/driver/nvidia/version", "/sys/module/nvidia/version")) {
        const char *text = host_read_kernel_text(host, path);
        const char *version = text ? module_version_parse(host_arena(host), text) : NULL;
        if (version)
            return version;
    }
    return NULL;
}

static bool is_container(Host *host, bool wsl) {
    FOR_STRINGS (mark, container_marks)
        /* systemd counts WSL itself as a container. */
        if (host_exists(host, mark) && !(wsl && starts_with(mark, "/run/systemd/")))
            return true;
    return false;
}

Machine machine_read(Host *host) {
    Machine machine = {
        .module_version = read_module_version(host),
        .wsl = host_exists(host, "/dev/dxg"),
        .tegra = host_exists(host, "/etc/nv_tegra_release"),
    };
    machine.container = is_container(host, machine.wsl);
    return machine;
}

/* `vendor` and `class` are copies that the kernel keeps. Reading `config` instead would wake the card. */
static const char *gpu_vendor_id(Host *host, const char *device) {
    Arena *arena = host_arena(host);
    const char *class = host_read_kernel_constant(host, path_join(arena, device, "class"));
    if (!class || !matches_any(class, gpu_classes))
        return NULL;
    return host_read_kernel_constant(host, path_join(arena, device, "vendor"));
}

Gpus machine_gpus(Host *host, const Machine *machine) {
    Gpus gpus = {.nvidia =
                     host_directory(host, PCI_DEVICES) && !machine->wsl ? PRESENCE_ABSENT : PRESENCE_UNKNOWN};
    if (machine->module_version || machine->tegra || host_exists(host, "/dev/nvidiactl"))
        gpus.nvidia = PRESENCE_PRESENT;

    Strings devices = host_glob(host, PCI_DEVICES "/*");
    FOR_EACH (device, devices) {
        const char *id = gpu_vendor_id(host, device);
        if (id && starts_with(id, NVIDIA_VENDOR_ID))
            gpus.nvidia = PRESENCE_PRESENT;
        FOR_ROWS (vendor, other_vendors)
            if (id && starts_with(id, vendor->id))
                strings_add(host_arena(host), &gpus.other_vendors, vendor->name);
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
