/* What is installed and set on a machine, whether or not it works. */
#pragma once

#include "compare/profile.h"
#include "inquiry/inquiry.h"

/* `survey` is doctor's answer. A snapshot calls this too, so that it holds what a comparison will read. */
Profile profile_of_setup(const Inquiry *inquiry, const Answer *survey);
