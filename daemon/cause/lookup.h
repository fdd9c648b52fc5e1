/* The cause of a search that failed. */
#pragma once

#include "cause/diagnosis.h"

void diagnose_lookup(Diagnosis *diagnosis);
/* Whether the name that was asked about has fitted no reading, and does not look like a library's. */
bool is_unknown_word(const Diagnosis *diagnosis);
/* Whether that name is a command of NVIDIA's driver, which this host's packages of the driver could bring. */
bool is_missing_driver_command(const Diagnosis *diagnosis);
