/* The hints that cannot be simulated: installing, opening up a file, rebuilding, rebooting. */
#pragma once

#include "cause/diagnosis.h"

/* Adds to the repairs that were found, so that there is at least one hint. `names` are all the libraries that
 * share this cause. */
void add_advice(const Diagnosis *diagnosis, Strings names, Finding *finding);
