/* In a Flatpak or a snap, one missing permission or extension shows as many missing libraries and nodes. */
#pragma once

#include "attempt/fault.h"

typedef bool FindingTest(const Finding *finding);

/* The library of NVIDIA's driver that it is about, also behind an API's loader; or NULL. */
const char *nvidia_library_of(const Finding *finding);
/* That a library of NVIDIA's driver is not to be had, or not in the module's version. */
bool misses_nvidia_library(const Finding *finding);
/* That a device is not there, or may not be opened. */
bool misses_device(const Finding *finding);

/* Whether the question is about a GPU at all. `attempt` is NULL for doctor. */
bool asks_for_gpu(const Attempt *attempt, const Answer *answer);

/* Puts the cause in the place of the findings that it explains. It becomes as grave as the gravest of them.
 */
void report_sandbox_cause(Answer *answer, Finding cause, FindingTest *is_explained);
