#include "attempt/kernel-side.h"

#include "attempt/hardware.h"
#include "health/container.h"
#include "health/modeset.h"

/* Under X11, and without a display, nothing misses it but the VA-API driver, by its README. */
static void check_modeset(Checkup *checkup, const VendorSearch *search, const Card *gpu) {
    Api api = search->loader.api;
    bool on_wayland =
        streq_ptr(environment_get(search->attempt->world.environment, "XDG_SESSION_TYPE"), "wayland");
    if (checkup->findings.n > 0 || !checkup->machine->module_version ||
        !(api == API_GBM || api == API_VAAPI || (api == API_EGL && on_wayland)))
        return;
    check_nvidia_modeset(checkup, gpu, api_facts(api)->loader);
    if (checkup->findings.n > 0 && !on_wayland && search->demand > DEMAND_LOADER)
        VEC_LAST(checkup->findings).severity = SEVERITY_NOTE;
}

bool node_is_unseen(const VendorSearch *search, const Card *gpu) {
    return gpu->device && gpu->driver && !streq(gpu->driver, "nvidia") &&
           !card_render_node(search->attempt->world.host, gpu);
}

static void check_device(Checkup *checkup, const Card *gpu, const char *loader) {
    const char *kernel_driver = chip_of(gpu).kernel_driver;
    if (gpu->vendor == FOR_WSL) {
        check_wsl_device(checkup, loader);
    } else if (checkup->machine->tegra) {
        check_tegra_devices(checkup, loader);
    } else if (streq(kernel_driver, "nvidia")) {
        if (check_nvidia_module(checkup))
            check_nvidia_devices(checkup, false);
    } else if (gpu->driver) {
        check_render_node(checkup, gpu, loader);
    } else {
        check_unbound_card(checkup, gpu, kernel_driver, loader);
    }
}

/* NVIDIA's toolkit adds its card's node unasked, and a desktop's sandbox has every GPU's. */
static bool was_passed_in_on_purpose(const Checkup *checkup, const Card *gpu) {
    const ContainerKind *kind = checkup->machine->container;
    return kind && (kind->supply == SUPPLY_TOOLKIT || kind->boots) && gpu->vendor != PCI_VENDOR_NVIDIA &&
           !has_every_device(checkup->host, kind);
}

/* Somebody who is logged in from afar is kept from the render node by design, and may have no use for it. */
static void excuse_closed_node(Checkup *checkup, const VendorSearch *search, const Card *gpu) {
    bool is_excused = search->demand >= DEMAND_SURVEY && !is_at_a_desktop(search->attempt->inquiry);
    for (size_t i = 0; is_excused && i < checkup->findings.n; i++)
        if (checkup->findings.items[i].cause == CAUSE_DEVICE_PERMISSION)
            checkup->findings.items[i].severity =
                search->demand == DEMAND_SURVEY && was_passed_in_on_purpose(checkup, gpu) ? SEVERITY_WARNING
                                                                                          : SEVERITY_NOTE;
}

Findings check_kernel_side(const VendorSearch *search, const Vendor *vendor, const Card *gpu) {
    Checkup checkup = checkup_begin(search->attempt->inquiry);
    checkup.host = search->attempt->world.host;
    if (!gpu_use_of(vendor->known->library ?: "").vendor)
        check_device(&checkup, gpu, api_facts(search->loader.api)->loader);
    excuse_closed_node(&checkup, search, gpu);
    if (node_is_unseen(search, gpu))
        attempt_add_unchecked(search->attempt,
                              arena_printf(search->arena, "the render node of %s", gpu->address),
                              "/sys shows none");
    if (streq_ptr(gpu->driver, "nvidia"))
        check_modeset(&checkup, search, gpu);
    FOR_EACH (entry, checkup.unchecked)
        attempt_add_unchecked(search->attempt, entry.what, entry.reason);
    search->attempt->gpu_vendor = search->attempt->gpu_vendor ?: gpu_vendor_name(gpu->vendor);
    return checkup.findings;
}

void add_kernel_fault(Attempt *attempt, const Finding *finding, const Object *victim) {
    attempt_add_fault(attempt,
                      (Fault){FAULT_KERNEL, finding->cause, STAGE_USE, finding->severity, finding->subject,
                              finding->library, .victim = victim,
                              .finding = arena_copy(attempt->inquiry->arena, finding, sizeof(*finding))});
}
