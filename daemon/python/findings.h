/* The causes that lie in how a Python environment's packages fit together, and their repairs. */
#pragma once

#include "cause/diagnosis.h"

/* Names the deeper cause where a fault comes from the packages. Returns whether it has also said what to do.
 */
bool blame_packages(const Diagnosis *diagnosis, Finding *finding);
/* Adds what the environment has to say about a finding that has its hints. Those that the
 * simulation has found are verified by then. */
void add_python_advice(const Diagnosis *diagnosis, Finding *finding, Answer *answer);
/* Adds the hints that make the question's package fit its framework. */
void advise_matching_build(const Inquiry *inquiry, Finding *finding);

/* Where a hint installs into an environment that the caller cannot write to, adds what else to do. */
void advise_on_owner(const Inquiry *inquiry, Finding *finding);

/* Says in the answer which environment it rests on, if that is worth saying. */
void describe_python(Answer *answer);
