/* The changes that might cure a diagnosis, the most fitting first. They are guesses: repair.h tries them. */
#pragma once

#include "diagnose/diagnosis.h"
#include "diagnose/plan.h"

Plans remedies_for(const Diagnosis *diagnosis, bool as_root);
/* Whether the fault lies in the caller's own settings or files, so that the caller should be the one to mend
 * it. */
bool is_callers_own(const Diagnosis *diagnosis);
