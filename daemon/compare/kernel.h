/* The part of a profile that is below user space: the driver, its modules and their options, and the GPUs. */
#pragma once

#include "compare/profile.h"
#include "inquiry/inquiry.h"

void profile_kernel_side(const Inquiry *inquiry, Profile *profile);
