/* The messages of builds and of run-time compilers, as needs for the toolchain. */
#pragma once

#include "explain/questions.h"

enum {
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
};

/* It has neither findings nor a remark if the toolchain has no bearing on the symptom. */
Examination examine_toolchain(Explainer *explainer, const Symptom *symptom);
/* A header that no form knows. It has a finding only if a toolkit here has it. */
Examination examine_header(Explainer *explainer, const char *name);
