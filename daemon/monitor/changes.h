/* From the difference between two scans to events, and from the names' fates to findings. */
#pragma once

#include "answer/event.h"
#include "formats/configuration.h"
#include "monitor/scan.h"

/* Appends an event for each difference. Both lists are in the order of their keys. */
void describe_changes(Arena *arena, ScanKind kind, Facts before, Facts after, Events *events);

/* The finding for a failing name. Its key is NULL if it would be a false alarm, or is silenced. */
Fact finding_for(Arena *arena, const Fact *name, const Configuration *configuration);
