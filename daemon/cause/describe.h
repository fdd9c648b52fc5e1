/* A diagnosis in words. */
#pragma once

#include "cause/diagnosis.h"

/* All of a finding but its hints. */
Finding describe(const Diagnosis *diagnosis);
SearchEntries describe_search(Arena *arena, const Lookup *lookup);
