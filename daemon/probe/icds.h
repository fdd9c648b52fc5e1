/* The OpenCL vendors that are registered, and a way to show the loader one of them alone. */
#pragma once

#include "probe/hardware.h"
#include "probe/opencl.h"

typedef struct Icd {
    const char *manifest; /* NULL if OCL_ICD_FILENAMES names it */
    const char *library;
    VendorSet gpu_vendors; /* whose GPUs it may touch */
} Icd;

typedef VEC(Icd) Icds;

/* `loader` is the path of libOpenCL.so.1. Empty if OCL_ICD_VENDORS names a single vendor already. */
Icds icds_find(Arena *arena, const char *loader);
Trial icd_try_alone(Arena *arena, const Icd *icd, unsigned seconds);
