/* What a root needs of the host that runs it, and whether this host has that. */
#pragma once

#include "inquiry/inquiry.h"

/* Once for an answer, after all of its attempts. It does nothing unless the question is about a root. */
void add_image_needs(const Inquiry *inquiry, Answer *answer);
