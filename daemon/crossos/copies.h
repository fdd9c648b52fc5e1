/* Looking for a macOS or Windows library where its loader does not. */
#pragma once

#include "crossos/loader.h"

typedef struct ForeignCopies {
    const ForeignFile *good;
    const ForeignFile *other_version;
    const ForeignFile *other_processor;
} ForeignCopies;

/* The paths of all that is named like a library, the nearest first. The walk is bounded in depth and count.
 */
Strings foreign_survey(const ForeignProcess *process);
ForeignCopies foreign_copies(const ForeignProcess *process, Strings survey, const char *name);
