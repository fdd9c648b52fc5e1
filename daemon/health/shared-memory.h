/* Whether /dev/shm has room for NCCL. */
#pragma once

#include "health/checkup.h"

/* For a text that tells of NCCL's failure. Adds nothing unless /dev/shm is small. */
void report_small_shared_memory(Checkup *checkup, Severity severity);
/* For a program that has NCCL, and of which nothing more is known. */
void check_shared_memory(Checkup *checkup);
