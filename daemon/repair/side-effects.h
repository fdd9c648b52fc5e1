/* What a repair does to the libraries that nobody asked about. */
#pragma once

#include "attempt/fault.h"
#include "repair/plan.h"

typedef struct SideEffects {
    Strings changed; /* names that worked, and would now fail or get another file */
    bool unsafe;     /* every program would load a file that somebody other than root can change */
} SideEffects;

SideEffects side_effects_of(const Attempt *before, World after, const Plan *plan, bool as_root);
/* Whether a plain program gets the same file for this name in both worlds. */
bool resolves_alike(const Attempt *before, World after, const char *name);
