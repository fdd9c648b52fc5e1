/* The first screen of doctor: what is here, area by area. */
#pragma once

#include "inquiry/inquiry.h"

/* One line for each area, marked by the findings that the answer has by then. */
void describe_areas(const Inquiry *inquiry, Answer *answer);
