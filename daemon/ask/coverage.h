/* What a snapshot records besides doctor and list, so that it can answer questions that nobody has put yet.
 */
#pragma once

#include "inquiry/inquiry.h"
#include "snapshot/snapshot.h"

/* For `why`. */
Strings names_to_cover(const Inquiry *inquiry);
/* After those: the GPU libraries that they have passed and that `list` leaves out, such as a module's. */
Strings further_names_to_cover(const Snapshot *snapshot, Strings covered);
/* Reads what no such question does, and a stranger's program or error would lead to. */
void cover_surroundings(const Inquiry *inquiry);
