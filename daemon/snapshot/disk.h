/* A snapshot as the disk behind a Host.
 *
 * Every operation is answered from the snapshot's items. While it is recording, one that is missing is first
 * asked of the source and added. So the machine is asked each thing once, and the questions that fill a
 * snapshot see just what a replay will. In a replay, one that is missing gives ENOT_RECORDED. */
#pragma once

#include "host/disk.h"
#include "snapshot/snapshot.h"

/* For HostOptions. `source` is what those had, and is not used in a replay. Any number of hosts may share the
 * result, whatever their roots. */
const DiskOps *snapshot_disk(Snapshot *snapshot, const DiskOps *source);

/* The clock, processor and user of a snapshot. False if it has none that make sense. */
bool snapshot_facts(Snapshot *snapshot, Arena *arena, HostFacts *ret);
