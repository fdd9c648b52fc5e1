/* The kernel's side under WSL 2: one node, through which libdxcore talks to the drivers in Windows. */
#include "health/container-access.h"
#include "health/nodes.h"

#define DRIVER_STORE "/usr/lib/wsl/drivers"

bool check_wsl_device(Checkup *checkup, const char *library) {
    Inspection inspection = {
        checkup, gpu_use_of(library).vendor == gpu_vendor(PCI_VENDOR_NVIDIA) ? GIVE_NVIDIA_GPU : GIVE_WSL_GPU,
        library};
    /* libdxcore opens it with O_RDONLY. */
    const Node *node = host_resolve(checkup->host, WSL_NODE).node;
    if (node)
        return check_node_readable(&inspection, node);

    Finding *finding = report_missing_node(&inspection, WSL_NODE);
    if (finding) {
        finding_add_evidence(checkup->arena, finding, "Under WSL, every GPU is reached through it.");
        finding_add_hint(checkup->arena, finding, false,
                         "In Windows, run `wsl --update` and then `wsl --shutdown`, and start WSL again.");
    }
    return host_could_not_see(checkup->host, WSL_NODE);
}

/* NVIDIA's container toolkit knows the driver's folder by this file (pkg/nvcdi/driver-wsl.go, checked on
 * 2026-12-26). Each look goes to Windows, which has hundreds of drivers, so the likely ones come first. */
static bool store_may_hold_cuda(Checkup *checkup) {
    size_t n_blind_spots = host_blind_spots(checkup->host).n;
    FOR_STRINGS (pattern, STRINGS("nv*/libcuda.so.1.1", "*/libcuda.so.1.1"))
        if (host_glob_in(checkup->host, DRIVER_STORE, pattern).n > 0)
            return true;
    return host_blind_spots(checkup->host).n > n_blind_spots;
}

void check_wsl_driver_store(Checkup *checkup, const char *library) {
    Host *host = checkup->host;
    /* It is a network mount, which the service's periodic check stays out of. */
    bool is_open = (checkup->for_a_user || !host_options(host)->public_only) &&
                   host_directory(host, DRIVER_STORE) &&
                   host_can_list(host, host_directory(host, DRIVER_STORE));
    if (!is_open) {
        unchecked_add(checkup->arena, &checkup->unchecked, "Windows's driver", DRIVER_STORE " was not read");
        return;
    }
    if (store_may_hold_cuda(checkup))
        return;
    Finding *finding = findings_add(checkup->arena, &checkup->findings,
                                    (Finding){CAUSE_NOT_INSTALLED, SEVERITY_ERROR, library, DRIVER_STORE},
                                    "Windows's driver store in " DRIVER_STORE " holds no NVIDIA driver.");
    finding_add_evidence(
        checkup->arena, finding,
        WSL_LIBRARIES "/%s only loads the driver from a folder there, and none has libcuda.so.1.1.", library);
    finding_add_hint(
        checkup->arena, finding, false, "%s",
        checkup->machine->container
            ? words_for_node(checkup, GIVE_NVIDIA_GPU, WSL_NODE)
            : "Install NVIDIA's driver in Windows, then run `wsl --shutdown`. Do not install a Linux "
              "driver inside WSL.");
}
