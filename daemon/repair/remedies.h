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
/* The hints that come with the fault itself. Those that are left to the simulation are the first
 * remedies, and are shown only if they work. The rest is advice. */
Hints own_hints(const Diagnosis *diagnosis);
bool is_left_to_simulation(const Hint *hint);

/* Whether the fault lies in the caller's own settings or files, so that the caller should be the one to mend
 * it. */
bool is_callers_own(const Diagnosis *diagnosis);
