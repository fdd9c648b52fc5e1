/* The files of /proc and /sys tell much that no answer needs. This keeps of each what gpulib parses. */
#pragma once

#include "snapshot/snapshot.h"

void snapshot_abridge_kernel_texts(Snapshot *snapshot);
