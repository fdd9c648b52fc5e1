/* Everything that is wrong on this host, as far as a program would really meet it. */
#pragma once

#include "inquiry/inquiry.h"

/* All but the areas. */
Answer doctor(Inquiry *inquiry);
/* One line for each area, marked by the findings that the answer has by then. */
void describe_areas(Inquiry *inquiry, Answer *answer);
