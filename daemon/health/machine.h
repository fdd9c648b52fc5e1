/* What kind of machine this is, as far as a library's fate depends on it. No GPU is touched or woken. */
#pragma once

#include "answer/containers.h"
#include "catalog/packages.h"
#include "health/pci.h"

#define NVIDIA_BANNER "/proc/driver/nvidia/version"
#define WSL_NODE "/dev/dxg"
#define WSL_LIBRARIES "/usr/lib/wsl/lib"

typedef enum Presence {
    PRESENCE_UNKNOWN,
    PRESENCE_ABSENT,
    PRESENCE_PRESENT,
} Presence;

typedef struct Machine {
    const char *module_version;     /* of the loaded NVIDIA kernel module, or NULL */
    bool image;                     /* not running, so nothing is known of its kernel and devices */
    const ContainerKind *container; /* NULL outside one */
    /* What a container has asked of NVIDIA's toolkit. Only an inquiry knows these; NULL where unset. */
    const char *visible_devices;
    const char *driver_capabilities;
    bool wsl;
    bool tegra;
} Machine;

Machine machine_read(Host *host);
/* Of the one that is loaded. */
bool nvidia_module_is_open(Host *host);
/* Whether the running kernel says so. A file in /etc may have come with an image. */
bool is_tegra_soc(Host *host);
/* Whether a Jetson's GPU has the driver of that name, as those before Thor do. */
bool has_nvgpu(Host *host);

/* Whether the question has failed to read something by which the kernel driver and the devices are judged. */
bool kernel_side_is_unseen(const Host *host);

typedef struct Gpus {
    Presence nvidia;
    Strings other_vendors;
    Cards cards;
} Gpus;

Gpus machine_gpus(Host *host, const Machine *machine);

typedef struct System {
    Distribution distribution;
    const char *release; /* VERSION_ID, or NULL */
} System;

System machine_system(Host *host);
