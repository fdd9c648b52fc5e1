/* An archive cannot be changed, so a repair inside it is one of its build. */
#pragma once

#include "inquiry/inquiry.h"

/* Gives the hints for inside an image their instructions, and drops those that only a person's shell could
 * take. Their actions stay as they were verified. */
void write_for_dockerfile(const Inquiry *inquiry, Answer *answer);
