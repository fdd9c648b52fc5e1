/* Under Slurm a GPU comes with a job, and the job's devices are the scheduler's to choose. */
#pragma once

#include "diagnose/inquiry.h"

/* Replaces advice that would be wrong on a login node or in a job. */
void advise_under_slurm(Inquiry *inquiry, Finding *finding);
