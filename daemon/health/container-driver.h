/* What a container has asked of NVIDIA's toolkit, and which libraries came from its host. */
#pragma once

#include "health/machine.h"
#include "loader/library.h"

/* One for forward compatibility is not, though NVIDIA's hook mounts it: that comes from the image. */
bool is_mounted_from_host(Host *host, const Library *library);

/* Whether the toolkit's variables, as seen inside, are what the runtime read. */
bool reads_toolkit_variables(const ContainerKind *kind);
bool asks_toolkit_for_gpus(const Machine *machine);
/* Whether a container has NVIDIA's nodes because somebody wanted it to. */
bool is_meant_for_nvidia_gpu(Host *host, const Machine *machine);
/* What gives this container an NVIDIA GPU, where no runtime has handed anything in. */
ContainerRepair nvidia_request_for(const Machine *machine);
