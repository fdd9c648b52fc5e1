/* A Python that sets LD_LIBRARY_PATH after its start passes it on to its children, and its own loader never
 * sees it. So the caller, which is such a child, may find a health that the notebook lacks. */
#pragma once

#include "inquiry/inquiry.h"

/* Asks, asks again as the caller's Python ancestor if there is one, and adds what fails only there. */
Answer ask_with_ancestor(const Inquiry *inquiry, Answer (*ask)(const Inquiry *));
