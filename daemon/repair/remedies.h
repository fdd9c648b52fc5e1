/* The changes that might cure a diagnosis, the most fitting first. They are guesses: repair.h tries them. */
#pragma once

#include "cause/diagnosis.h"
#include "repair/plan.h"

typedef enum Means {
    FOR_ROOT = 1 << 0,
    FOR_USER = 1 << 1,
    FOR_MODULES = 1 << 2, /* a user's, through the `module` command alone */
} Means;

Plans remedies_for(const Diagnosis *diagnosis, Means means);
/* Whether the fault lies in the caller's own settings or files, so that the caller should be the one to mend
 * it. */
bool is_callers_own(const Diagnosis *diagnosis);
