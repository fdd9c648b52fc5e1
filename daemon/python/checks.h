/* Faults of an environment and of its packages that no attempt to load them shows. */
#pragma once

#include "inquiry/inquiry.h"

void check_environment(const Inquiry *inquiry, Answer *answer);
void check_package(const Inquiry *inquiry, const Package *package, Findings *findings);
/* Of a library that has loaded from a wheel. */
void check_lost_parts(const Inquiry *inquiry, const Object *library, Findings *findings);
