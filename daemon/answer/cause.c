#include "answer/cause.h"

#include <string.h>

#include "base/text.h"

/* The tests require an entry in docs/causes.md and an end-to-end test for each row. */
static const char *const codes[CAUSE_COUNT] = {
    [CAUSE_NOT_INSTALLED] = "not-installed",
    [CAUSE_NOT_ON_SEARCH_PATH] = "not-on-search-path",
    [CAUSE_STALE_CACHE] = "stale-cache",
    [CAUSE_MISSING_SONAME_LINK] = "missing-soname-link",
    [CAUSE_MISSING_DEV_LINK] = "missing-dev-link",
    [CAUSE_DANGLING_SYMLINK] = "dangling-symlink",
    [CAUSE_SYMLINK_LOOP] = "symlink-loop",
    [CAUSE_WRONG_VERSION] = "wrong-version",
    [CAUSE_ENVIRONMENT_IGNORED] = "environment-ignored",
    [CAUSE_ENVIRONMENT_DIFFERS] = "environment-differs",
    [CAUSE_WRONG_ARCHITECTURE] = "wrong-architecture",
    [CAUSE_INVALID_FILE] = "invalid-file",
    [CAUSE_PERMISSION_DENIED] = "permission-denied",
    [CAUSE_NOEXEC_MOUNT] = "noexec-mount",
    [CAUSE_EXECUTABLE_STACK] = "executable-stack",
    [CAUSE_STATIC_TLS_EXHAUSTED] = "static-tls-exhausted",
    [CAUSE_UNDEFINED_SYMBOL] = "undefined-symbol",
    [CAUSE_MISSING_SYMBOL_VERSION] = "missing-symbol-version",
    [CAUSE_STUB_LIBRARY] = "stub-library",
    [CAUSE_SHADOWED] = "shadowed",
    [CAUSE_MIXED_VERSIONS] = "mixed-versions",
    [CAUSE_RESTART_NEEDED] = "restart-needed",
    [CAUSE_DRIVER_VERSION_MISMATCH] = "driver-version-mismatch",
    [CAUSE_DRIVER_TOO_OLD] = "driver-too-old",
    [CAUSE_NO_GPU] = "no-gpu",
    [CAUSE_CONTAINER_WITHOUT_DRIVER] = "container-without-driver",
    [CAUSE_ICD_NOT_REGISTERED] = "icd-not-registered",
    [CAUSE_ICD_STALE] = "icd-stale",
    [CAUSE_ICD_MALFORMED] = "icd-malformed",
    [CAUSE_ICD_HIDDEN] = "icd-hidden",
    [CAUSE_MODULE_NOT_LOADED] = "module-not-loaded",
    [CAUSE_MODULE_NOT_BUILT] = "module-not-built",
    [CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL] = "module-missing-for-next-kernel",
    [CAUSE_MODULE_BLACKLISTED] = "module-blacklisted",
    [CAUSE_MODULE_SIGNATURE_REJECTED] = "module-signature-rejected",
    [CAUSE_STALE_INITRAMFS] = "stale-initramfs",
    [CAUSE_CONFLICTING_DRIVER] = "conflicting-driver",
    [CAUSE_UNSUPPORTED_GPU] = "unsupported-gpu",
    [CAUSE_FABRIC_MANAGER_MISSING] = "fabric-manager-missing",
    [CAUSE_DEVICE_NODE_MISSING] = "device-node-missing",
    [CAUSE_DEVICE_PERMISSION] = "device-permission",
    [CAUSE_DEVICE_HIDDEN] = "device-hidden",
    [CAUSE_STALE_CONTAINER_SPEC] = "stale-container-spec",
    [CAUSE_GPU_FAULT] = "gpu-fault",
    [CAUSE_GPU_LOST] = "gpu-lost",
    [CAUSE_PROBE_FAILED] = "probe-failed",
    [CAUSE_CPU_ONLY_BUILD] = "cpu-only-build",
    [CAUSE_PACKAGE_CONFLICT] = "package-conflict",
    [CAUSE_FRAMEWORK_MISMATCH] = "framework-mismatch",
    [CAUSE_NO_CODE_FOR_GPU] = "no-code-for-gpu",
};

const char *cause_code(Cause cause) {
    return codes[cause];
}

Cause cause_by_code(const char *code) {
    Cause cause = 0;
    while (cause < CAUSE_COUNT && strcmp(codes[cause], code) != 0)
        cause++;
    return cause;
}

bool cause_is_broken_installation(Cause cause) {
    static const Cause causes[] = {CAUSE_STALE_CACHE,      CAUSE_MISSING_SONAME_LINK,
                                   CAUSE_DANGLING_SYMLINK, CAUSE_SYMLINK_LOOP,
                                   CAUSE_INVALID_FILE,     CAUSE_NOEXEC_MOUNT,
                                   CAUSE_STUB_LIBRARY,     CAUSE_SHADOWED,
                                   CAUSE_MIXED_VERSIONS,   CAUSE_DRIVER_VERSION_MISMATCH,
                                   CAUSE_STALE_INITRAMFS};
    FOR_ROWS (row, causes)
        if (*row == cause)
            return true;
    return false;
}

bool cause_lies_outside_containers(Cause cause) {
    return matches_any(codes[cause], STRINGS("module-*", "gpu-*", "device-node-missing", "device-permission",
                                             "*container*", "no-gpu", "driver-too-old", "stale-initramfs",
                                             "conflicting-driver", "unsupported-gpu", "fabric-*"));
}

const char *cause_group(Cause cause) {
    if (matches_any(codes[cause], STRINGS("driver-*", "module-*", "stale-initramfs", "conflicting-driver",
                                          "unsupported-gpu", "fabric-*")))
        return "driver";
    return matches_any(codes[cause], STRINGS("no-gpu", "device-*", "gpu-*", "probe-failed", "*container*"))
               ? "devices"
               : NULL;
}
