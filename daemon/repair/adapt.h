/* A hint is first made for the caller's shell. These carry it to where an image, a unit or a program that the
 * desktop starts gets its settings. */
#pragma once

#include "inquiry/inquiry.h"

void adapt_hints(const Inquiry *inquiry, Finding *finding);

Hint restart_hint(const Inquiry *inquiry);
/* `lines` go into the unit's [Service]; `purpose` starts the summary. */
Hint drop_in_hint(const Inquiry *inquiry, const char *lines, const char *purpose);
