/* Replacing the names of people and hosts in a snapshot, so that its answers still hold. */
#pragma once

#include "base/redact.h"
#include "snapshot/snapshot.h"

/* The given names, and those of the people's accounts that it holds. */
PrivateNames snapshot_private_names(const Snapshot *snapshot, PrivateNames given);
/* Also replaces the names of all homes, UUIDs, and the ids of the machine and its boot. `machine_id` may be
 * NULL. */
void snapshot_replace_names(Snapshot *snapshot, PrivateNames names, const char *machine_id);
