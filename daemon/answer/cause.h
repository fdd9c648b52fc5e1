/* The causes that a finding can name. A code is stable; its wording is not. */
#pragma once

#include <stdbool.h>

typedef enum Cause {
    CAUSE_NOT_INSTALLED,
    CAUSE_NOT_ON_SEARCH_PATH,
    CAUSE_STALE_CACHE,
    CAUSE_MISSING_SONAME_LINK,
    CAUSE_MISSING_DEV_LINK,
    CAUSE_DANGLING_SYMLINK,
    CAUSE_SYMLINK_LOOP,
    CAUSE_WRONG_VERSION,
    CAUSE_ENVIRONMENT_IGNORED,
    CAUSE_ENVIRONMENT_DIFFERS,
    CAUSE_WRONG_ARCHITECTURE,
    CAUSE_INVALID_FILE,
    CAUSE_PERMISSION_DENIED,
    CAUSE_NOEXEC_MOUNT,
    CAUSE_EXECUTABLE_STACK,
    CAUSE_STATIC_TLS_EXHAUSTED,
    CAUSE_UNDEFINED_SYMBOL,
    CAUSE_MISSING_SYMBOL_VERSION,
    CAUSE_STUB_LIBRARY,
    CAUSE_SHADOWED,
    CAUSE_MIXED_VERSIONS,
    CAUSE_RESTART_NEEDED,
    CAUSE_DRIVER_VERSION_MISMATCH,
    CAUSE_DRIVER_TOO_OLD,
    CAUSE_NO_GPU,
    CAUSE_CONTAINER_WITHOUT_DRIVER,
    CAUSE_ICD_NOT_REGISTERED,
    CAUSE_ICD_STALE,
    CAUSE_ICD_MALFORMED,
    CAUSE_ICD_HIDDEN,
    CAUSE_MODULE_NOT_LOADED,
    CAUSE_MODULE_NOT_BUILT,
    CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL,
    CAUSE_MODULE_BLACKLISTED,
    CAUSE_MODULE_SIGNATURE_REJECTED,
    CAUSE_STALE_INITRAMFS,
    CAUSE_CONFLICTING_DRIVER,
    CAUSE_UNSUPPORTED_GPU,
    CAUSE_FABRIC_MANAGER_MISSING,
    CAUSE_DEVICE_NODE_MISSING,
    CAUSE_DEVICE_PERMISSION,
    CAUSE_DEVICE_HIDDEN,
    CAUSE_STALE_CONTAINER_SPEC,
    CAUSE_GPU_FAULT,
    CAUSE_GPU_LOST,
    CAUSE_PROBE_FAILED,
    CAUSE_CPU_ONLY_BUILD,
    CAUSE_PACKAGE_CONFLICT,
    CAUSE_FRAMEWORK_MISMATCH,
    CAUSE_NO_CODE_FOR_GPU,
    CAUSE_COUNT,
} Cause;

/* Whether it is a fault whoever uses the library. Hosts are full of optional libraries with other faults,
 * such as a dependency that nobody has installed. */
bool cause_is_broken_installation(Cause cause);

/* Whether a container has to be helped from its host. */
bool cause_lies_outside_containers(Cause cause);

/* "driver" or "devices"; NULL for a fault of a library or a package. */
const char *cause_group(Cause cause);

const char *cause_code(Cause cause);
/* CAUSE_COUNT for a code that we do not have. */
Cause cause_by_code(const char *code);
