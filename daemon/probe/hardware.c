#include "probe/hardware.h"

#include "health/pci.h"

VendorSet vendor_set_of(unsigned id) {
    const GpuVendor *vendor = gpu_vendor(id);
    return vendor ? 1U << (vendor - gpu_vendors) : 0;
}

Hardware hardware_read(void) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = NULL;
    if (host_new(&arena, &(HostOptions){.root = "/", .caller = getuid(), .caller_group = getgid()}, &host) <
        0)
        return (Hardware){.asleep = ALL_VENDORS};

    /* A container or a Jetson may show the driver's device and no card on the bus. */
    bool has_nvidia_node = host_exists(host, gpu_vendor(PCI_VENDOR_NVIDIA)->shared_node);
    Hardware hardware = {.present = has_nvidia_node ? vendor_set_of(PCI_VENDOR_NVIDIA) : 0};
    Cards cards = pci_read_bus(host).cards;
    FOR_EACH (card, cards) {
        if (card.passthrough)
            continue;
        hardware.present |= vendor_set_of(card.vendor);
        if (card_is_asleep(host, &card))
            hardware.asleep |= vendor_set_of(card.vendor);
    }
    return hardware;
}
