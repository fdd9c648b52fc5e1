/* The kernel on each OpenCL device that the caller's ICD loader offers. */
#pragma once

#include "probe/trial.h"

#define OPENCL_LIBRARY "libOpenCL.so.1"

typedef enum OpenclDepth {
    OPENCL_LOAD,
    OPENCL_COUNT_DEVICES,
    OPENCL_COMPUTE,
} OpenclDepth;

typedef struct OpenclJob {
    OpenclDepth depth;
    const char *vendors;   /* stands in for the loader's directory, with a trailing slash. Optional. */
    const char *filenames; /* with that: the value of OCL_ICD_FILENAMES, or NULL */
} OpenclJob;

/* A TrialBody whose data is an OpenclJob. */
void opencl_trial(Logbook *log, const void *data);
