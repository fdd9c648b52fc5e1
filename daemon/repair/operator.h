/* Advice on a node whose driver the GPU Operator keeps in a container. */
#pragma once

#include "cause/diagnosis.h"

/* If the node itself misses a library of the driver, this gives the finding all its hints, and returns true.
 */
bool advise_on_operators_node(const Diagnosis *diagnosis, Finding *finding);
Hint pod_hint(Arena *arena);
Hint driver_container_smi_hint(Arena *arena);
