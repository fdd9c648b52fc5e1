/* What an image declares in its NVIDIA_REQUIRE_* variables, set against this host as NVIDIA's container
 * toolkit does it. */
#pragma once

#include "inquiry/inquiry.h"

/* Adds a need for each, and a finding for one that is not met. */
void judge_requirements(const Inquiry *inquiry, Answer *answer);
bool has_requirements(const Inquiry *inquiry);
