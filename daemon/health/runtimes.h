/* Whether this host's container engines can pass the GPU in. */
#pragma once

#include "health/runtime-toolkit.h"

/* Without a request, only what has been set up for the GPU is judged. */
void check_runtimes(RuntimeCheck *check);
/* runtime-lxc.c. The containers that are given a GPU's nodes. */
void check_lxc_containers(RuntimeCheck *check);
