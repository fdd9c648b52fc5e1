#include "health/container-driver.h"

#include "health/container.h"
#include "health/fitness.h"

bool is_mounted_from_host(Host *host, const Library *library) {
    return !is_part_of_image(host, library->node) && !is_forward_compatibility_library(library);
}

bool reads_toolkit_variables(const ContainerKind *kind) {
    return kind->supply == SUPPLY_TOOLKIT && !kind->hides_request;
}

bool asks_toolkit_for_gpus(const Machine *machine) {
    return machine->container && !machine->image && reads_toolkit_variables(machine->container) &&
           !is_empty(machine->visible_devices) &&
           !matches_any(machine->visible_devices, STRINGS("void", "none"));
}

bool is_meant_for_nvidia_gpu(Host *host, const Machine *machine) {
    return host_exists(host, "/dev/nvidiactl") &&
           (!has_every_device(host, machine->container) || asks_toolkit_for_gpus(machine) ||
            machine->container->supply == SUPPLY_EXTENSION);
}

ContainerRepair nvidia_request_for(const Machine *machine) {
    if (machine->tegra)
        return GIVE_JETSON_GPU;
    return asks_toolkit_for_gpus(machine) ? SELECT_NVIDIA_RUNTIME : GIVE_NVIDIA_GPU;
}
