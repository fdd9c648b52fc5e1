/* What the error codes of CUDA, NVML and OpenCL mean, and what to do about each. */
#pragma once

#include "answer/answer.h"
#include "answer/symptom.h"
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
    const char *advice;               /* optional */
    const char *const *root_commands; /* optional */
    SymptomKind symptom;              /* none for what is a program's own fault */
    const char *const *spellings;     /* the names and messages by which logs show it */
} ErrorCode;

typedef struct ErrorTable {
    const char *api;
    const char *library; /* that returns these codes */
    const ErrorCode *rows;
    size_t n;
} ErrorTable;

extern const ErrorTable cuda_error_table, nvml_error_table, opencl_error_table;

/* Never NULL: there is a row for a code that we do not know. */
const ErrorCode *error_by_code(const ErrorTable *table, int code);
const ErrorCode *cuda_error(int code);
const ErrorCode *opencl_error(int code);

/* For an error that has advice. */
void error_add_advice(Arena *arena, const ErrorCode *error, Finding *finding);
