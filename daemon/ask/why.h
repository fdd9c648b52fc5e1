/* Whether one library or program loads and works; and if not, why not, and what repairs it. */
#pragma once

#include "inquiry/inquiry.h"

/* The answer is void if it has an obstacle, or if the host has refused. */
Answer why(const Inquiry *asked);
