/* What a snapshot records besides doctor and list, so that it can answer questions that nobody has put yet.
 */
#pragma once

#include "inquiry/inquiry.h"

/* For `why`. */
Strings names_to_cover(const Inquiry *inquiry);
/* Reads what no such question does, and a stranger's program or error would lead to. */
void cover_surroundings(const Inquiry *inquiry);
