/* What the tables of forms share. */
#pragma once

#include "explain/symptom-forms.h"

#define CUDA "libcuda.so.1"
#define NVML "libnvidia-ml.so.1"
#define OPENCL "libOpenCL.so.1"
#define VULKAN "libvulkan.so.1"
#define ROCM "libhsa-runtime64.so.1"
#define OPTIX "libnvoptix.so.1"
#define HARMLESS .role = FORM_HARMLESS
#define WEAK .role = FORM_WEAK
#define MACOS .platform = PLATFORM_MACOS
#define WINDOWS .platform = PLATFORM_WINDOWS

typedef struct FormTable {
    const Form *rows;
    size_t n;
} FormTable;

extern const FormTable forms_of_loaders, forms_of_programs, forms_of_drivers;
