/* The file that the loader would open for a name. */
#pragma once

#include "inquiry/inquiry.h"

Resolved resolve(const Inquiry *inquiry);
