/* The kernel on each CUDA device, through the driver API. */
#pragma once

#include "probe/trial.h"

#define CUDA_LIBRARY "libcuda.so.1"

/* A TrialBody that takes no data. */
void cuda_trial(Logbook *log, const void *data);
