#include "probe/hardware.h"

#include <limits.h>

#include "base/path.h"
#include "probe/files.h"

static const char *const gpu_classes[] = {"0x03*", "0x1200*", NULL};
static const char *const passthrough_drivers[] = {"*/vfio-pci", "*/pci-stub", "*/pciback", NULL};

static const struct {
    const char *id;
    unsigned maker;
} makers[] = {{"0x10de", MAKER_NVIDIA}, {"0x1002", MAKER_AMD}, {"0x8086", MAKER_INTEL}};

static bool is_passed_through(Arena *arena, const char *device) {
    char driver[PATH_MAX] = "";
    return readlink(path_join(arena, device, "driver"), driver, sizeof(driver) - 1) > 0 &&
           matches_any(driver, passthrough_drivers);
}

static unsigned maker_of_gpu(Arena *arena, const char *device) {
    if (!matches_any(first_line_of(arena, path_join(arena, device, "class")), gpu_classes) ||
        is_passed_through(arena, device))
        return 0;
    const char *id = first_line_of(arena, path_join(arena, device, "vendor"));
    FOR_ROWS (row, makers)
        if (streq(row->id, id))
            return row->maker;
    return 0;
}

Hardware hardware_read(Arena *arena) {
    Hardware hardware = {.present = access("/dev/nvidiactl", F_OK) == 0 ? MAKER_NVIDIA : 0};
    Strings devices = entries_of(arena, "/sys/bus/pci/devices", "*:*");
    FOR_EACH (device, devices) {
        unsigned maker = maker_of_gpu(arena, device);
        hardware.present |= maker;
        if (maker &&
            starts_with(first_line_of(arena, path_join(arena, device, "power/runtime_status")), "suspend"))
            hardware.asleep |= maker;
    }
    return hardware;
}
