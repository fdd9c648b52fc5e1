/* What the error codes of CUDA and OpenCL mean, and what to do about each. */
#pragma once

#include "base/macros.h"

typedef enum ErrorKind {
    ERROR_FAULT,
    ERROR_BUSY,
    ERROR_NO_DEVICE,
    ERROR_STUB,
} ErrorKind;

typedef struct ErrorCode {
    int code;
    ErrorKind kind;
    const char *meaning;
    const char *advice;       /* optional */
    const char *root_command; /* optional */
} ErrorCode;

/* Never NULL: there is a row for a code that we do not know. */
const ErrorCode *cuda_error(int code);
const ErrorCode *opencl_error(int code);
