/* The cause of a search that failed. */
#pragma once

#include "cause/diagnosis.h"

void diagnose_lookup(Diagnosis *diagnosis);
