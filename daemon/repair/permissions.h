/* Opening up a closed file or directory. We cannot see what is inside, so this is never simulated, and root
 * is asked to open only what is plainly software. */
#pragma once

#include "cause/diagnosis.h"

Hint permission_hint(const Diagnosis *diagnosis);
