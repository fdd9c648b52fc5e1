/* The cause of a fault in a file that was found. */
#pragma once

#include "cause/diagnosis.h"

void diagnose_loaded(Diagnosis *diagnosis);
/* wrong-version, where another version has loaded under the name. */
void describe_other_interface(Writer *writer);
