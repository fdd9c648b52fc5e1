/* The conditions in an image's NVIDIA_REQUIRE_* variables, such as "cuda>=12.4 brand=tesla,driver>=470". */
#pragma once

#include "base/text.h"

/* Of one GPU. */
typedef struct RequireFacts {
    const char *cuda;   /* the release that the driver came with */
    const char *driver; /* the kernel module's version */
    const char *arch;   /* the compute capability, such as "8.6" */
    const char *brand;
} RequireFacts;

typedef enum RequireResult {
    REQUIRE_INVALID, /* which stops the container too */
    REQUIRE_UNMET,
    REQUIRE_MET,
} RequireResult;

RequireResult nvidia_require_judge(const char *expression, RequireFacts facts);
