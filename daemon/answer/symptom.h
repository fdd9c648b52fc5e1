/* What a message says has gone wrong. One symptom can have several causes. */
#pragma once

#include <stdbool.h>

typedef enum SymptomKind {
    SYMPTOM_NONE,

    /* About one library. */
    SYMPTOM_NOT_FOUND,
    SYMPTOM_LOAD_FAILED, /* for a reason that is not given, or not understood */
    SYMPTOM_NOT_ON_JAVA_PATH,
    SYMPTOM_DEPENDENCY_NOT_FOUND, /* the text names only the library that needs it */
    SYMPTOM_ACCESS_DENIED,
    SYMPTOM_WRONG_ARCHITECTURE,
    SYMPTOM_INVALID_FILE,
    SYMPTOM_NOT_A_LINK,
    SYMPTOM_MAP_FAILED,
    SYMPTOM_EXECUTABLE_STACK,
    SYMPTOM_STATIC_TLS,
    SYMPTOM_UNDEFINED_SYMBOL,
    SYMPTOM_VERSION_NOT_FOUND,
    SYMPTOM_SIGNATURE_INVALID,
    SYMPTOM_NOT_LINKABLE,
    SYMPTOM_OPTIONAL_PART, /* is missing, and the program goes on without it */

    /* About the driver, the devices or a vendor. */
    SYMPTOM_STUB,
    SYMPTOM_DRIVER_MISMATCH,
    SYMPTOM_DRIVER_INSUFFICIENT,
    SYMPTOM_DRIVER_TOO_OLD,
    SYMPTOM_DRIVER_UNREACHABLE,
    SYMPTOM_INIT_FAILED,
    SYMPTOM_NO_HANDLE, /* of cuDNN or cuBLAS */
    SYMPTOM_NO_SMI,
    SYMPTOM_NO_COMPILER,
    SYMPTOM_NO_DEVELOPMENT_FILE,
    SYMPTOM_WRONG_TOOLKIT,
    SYMPTOM_HOST_COMPILER,
    SYMPTOM_NOT_LINKED,
    SYMPTOM_CODE_REFUSED,
    SYMPTOM_NO_DEVICE,
    SYMPTOM_BAD_DEVICE_NUMBER,
    SYMPTOM_DEVICE_DENIED,
    SYMPTOM_DEVICE_FAILED,
    SYMPTOM_FABRIC_NOT_READY,
    SYMPTOM_NO_PLATFORM,
    SYMPTOM_API_FAILED, /* OpenGL, EGL or a video API does not start */
    SYMPTOM_MODULE_MISSING,
    SYMPTOM_MODULE_REJECTED,
    SYMPTOM_MODULE_SWITCHED_OFF,
    SYMPTOM_CARD_TAKEN,
    SYMPTOM_CARD_UNSUPPORTED,
    SYMPTOM_GPU_FAULT,
    SYMPTOM_GPU_LOST,
    SYMPTOM_MOUNT_SOURCE_MISSING,
    SYMPTOM_NO_CONTAINER_TOOLKIT,
    SYMPTOM_NOT_PASSED_IN,
    SYMPTOM_POD_WITHOUT_GPU,
    SYMPTOM_NO_GPU_TO_SCHEDULE,
    SYMPTOM_NO_RUNTIME_CLASS,
    SYMPTOM_BAD_RUNTIME_SETTING,
    SYMPTOM_HOOK_IN_OTHER_MODE,
    SYMPTOM_NCCL_FAILED,
    SYMPTOM_NO_SHARED_MEMORY,
    SYMPTOM_COMPLAINT, /* of a GPU, in words that no form knows */

    /* No fault of a host. */
    SYMPTOM_OUT_OF_MEMORY,
    SYMPTOM_FORKED,
    SYMPTOM_PROGRAM_BUG,

    /* About a package. */
    SYMPTOM_CPU_ONLY,
    SYMPTOM_NO_CODE_FOR_GPU,
    SYMPTOM_FRAMEWORK_MISMATCH,
    SYMPTOM_PACKAGE_CONFLICT,
    SYMPTOM_CUDNN_MISMATCH,
    SYMPTOM_TOOLKIT_TOO_OLD,

    SYMPTOM_KIND_COUNT,
} SymptomKind;

const char *symptom_kind_name(SymptomKind kind);

static inline bool symptom_is_about_library(SymptomKind kind) {
    return kind < SYMPTOM_STUB;
}

static inline bool symptom_is_programs_own(SymptomKind kind) {
    return kind >= SYMPTOM_OUT_OF_MEMORY && kind <= SYMPTOM_PROGRAM_BUG;
}

static inline bool symptom_is_about_package(SymptomKind kind) {
    return kind >= SYMPTOM_CPU_ONLY;
}
