/* From a fault to its cause: the one thing that has to change, and the copies that a repair could use. */
#pragma once

#include "attempt/copies.h"

typedef struct Diagnosis {
    const Attempt *attempt;
    Fault fault; /* with its suspect named, where that took looking around */
    Cause cause;
    const char *name;    /* the bare name of the library at fault */
    const Step *blocker; /* the broken link, bad file or wrong copy that is in the way, or NULL */
    Copies copies;
    Copies good;
    const char *supplier; /* a library that has the missing symbols, and that nothing loads */
} Diagnosis;

Diagnosis diagnose(const Attempt *attempt, const Fault *fault);
/* The first copy of this kind, or NULL. */
const Copy *diagnosis_copy(const Diagnosis *diagnosis, CopyKind kind);
