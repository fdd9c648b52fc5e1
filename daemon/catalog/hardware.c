#include "catalog/hardware.h"

static const struct {
    unsigned id;
    const char *name;
} vendors[] = {{PCI_VENDOR_NVIDIA, "NVIDIA"}, {PCI_VENDOR_AMD, "AMD"}, {PCI_VENDOR_INTEL, "Intel"}};

static const Generation generations[] = {
    {0x0000, "Kepler or older", FLAVOUR_PROPRIETARY, 0, 470},
    {0x1340, "Maxwell, Pascal or Volta", FLAVOUR_PROPRIETARY, 0, 580},
    {0x1e00, "Turing or later", FLAVOUR_EITHER, 0, 0},
    {0x2900, "Blackwell or later", FLAVOUR_OPEN, 570, 0},
};

const char *gpu_vendor_name(unsigned vendor) {
    FOR_ROWS (row, vendors)
        if (row->id == vendor)
            return row->name;
    return NULL;
}

const Generation *nvidia_generation(unsigned device) {
    const Generation *found = generations;
    FOR_ROWS (row, generations)
        if (device >= row->first_device)
            found = row;
    return found;
}
