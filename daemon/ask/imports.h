/* Each package of the Python environment that uses a GPU, loaded as importing it would load it. */
#pragma once

#include "inquiry/inquiry.h"

/* Adds nothing unless the question has a Python environment. */
void examine_imports(const Inquiry *inquiry, Answer *answer);
