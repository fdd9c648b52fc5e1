/* What stays out of a snapshot even if it keeps the names.
 *
 * Most files that hold secrets are read with host_read_abridged(), and never get into it. This takes out the
 * rest, once all is recorded. */
#pragma once

#include "snapshot/snapshot.h"

void snapshot_remove_secrets(Snapshot *snapshot);
