/* A text or a command raises several questions, and each has hints for itself alone. People paste the first
 * hint and no more, so it takes in the others' steps. */
#pragma once

#include "inquiry/inquiry.h"

/* Makes each finding's hints cover the findings that it has absorbed, and the first finding's hints all that
 * they can. The findings have to be in order. */
void join_hints(const Inquiry *inquiry, Answer *answer);
