/* Everything that is wrong on this host, as far as a program would really meet it. */
#pragma once

#include "inquiry/inquiry.h"

/* All but the areas. */
Answer doctor(const Inquiry *asked);
