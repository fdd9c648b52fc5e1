/* From the failed searches of a macOS or Windows process to findings and hints.
 *
 * No hint is verified, since neither loader can be asked here. Commands are POSIX shell lines, so the hints
 * for Windows are words alone. */
#pragma once

#include "answer/answer.h"
#include "crossos/loader.h"

SearchEntries cross_describe_search(Arena *arena, const CrossLookup *lookup);
void cross_add_findings(const CrossProcess *process, Answer *answer);
