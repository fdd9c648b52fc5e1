/* The machine whose kernel we run on, seen through a mount of its root, as a Kubernetes pod sees its node. */
#pragma once

#include "host/host.h"

/* Turns the options of our own host into those of that machine. Returns NULL, or why `root` is none. */
const char *mounted_host_adjust(Arena *arena, const char *root, HostOptions *options);
