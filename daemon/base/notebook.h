/* gpulibctl and the daemon have to agree on which Python is a notebook's. */
#pragma once

#include "base/text.h"

static inline bool starts_notebook_kernel(Strings command) {
    FOR_EACH (word, command)
        if (matches_any(word, STRINGS("*ipykernel*", "*colab*kernel*", "*xpython*", "*spyder_kernels*")))
            return true;
    return false;
}
