#include "answer/cause.h"

#include <string.h>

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
    [CAUSE_DRIVER_VERSION_MISMATCH] = "driver-version-mismatch",
    [CAUSE_DRIVER_TOO_OLD] = "driver-too-old",
    [CAUSE_NO_GPU] = "no-gpu",
    [CAUSE_CONTAINER_WITHOUT_DRIVER] = "container-without-driver",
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
