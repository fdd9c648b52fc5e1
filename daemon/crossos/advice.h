/* Hints for a macOS or Windows machine. None is verified, since neither loader can be asked here. Commands
 * are POSIX shell lines, so those for Windows are words alone. */
#pragma once

#include "answer/finding.h"
#include "crossos/copies.h"

typedef struct ForeignFault {
    const ForeignProcess *process;
    Arena *arena;
    const ForeignLookup *lookup;
    const ForeignStep *blocker; /* NULL if no path led to anything */
    ForeignCopies copies;
    Finding finding;
} ForeignFault;

void add_foreign_advice(ForeignFault *fault);
