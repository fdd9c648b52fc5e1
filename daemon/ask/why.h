/* The questions about one name. Their results are void if the inquiry meets an obstacle or the host refuses.
 */
#pragma once

#include "inquiry/inquiry.h"

Answer why(Inquiry *inquiry);

typedef struct Resolved {
    const char *path; /* NULL if the loader would open nothing */
    const char *real_path;
    UncheckedList unchecked; /* why it could not be told, if that is so */
} Resolved;

Resolved resolve(Inquiry *inquiry);
