/* From the failed searches of a macOS or Windows process to findings. */
#pragma once

#include "answer/answer.h"
#include "crossos/loader.h"

/* False where the library may well be there, out of our sight. */
bool foreign_has_failed(const ForeignLookup *lookup);
SearchEntries describe_foreign_search(Arena *arena, const ForeignLookup *lookup);
void add_foreign_findings(const ForeignProcess *process, Answer *answer);
