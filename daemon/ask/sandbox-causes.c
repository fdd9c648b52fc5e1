#include "ask/sandbox-causes.h"

#include "base/path.h"
#include "catalog/families.h"
#include "inquiry/report.h"

bool misses_device(const Finding *finding) {
    return starts_with(finding->subject, "/dev/") &&
           (finding->cause == CAUSE_CONTAINER_WITHOUT_DRIVER || finding->cause == CAUSE_DEVICE_NODE_MISSING ||
            finding->cause == CAUSE_DEVICE_PERMISSION);
}

const char *nvidia_library_of(const Finding *finding) {
    FOR_STRINGS (name, STRINGS(finding->subject, finding->library))
        if (!has_slash(name) && has_role(name, ROLE_NVIDIA_DRIVER))
            return name;
    return NULL;
}

bool misses_nvidia_library(const Finding *finding) {
    return nvidia_library_of(finding) && !misses_device(finding) &&
           (cause_has(finding->cause, TRAIT_SEARCH_MISS) ||
            finding->cause == CAUSE_CONTAINER_WITHOUT_DRIVER || finding->cause == CAUSE_NOT_INSTALLED ||
            finding->cause == CAUSE_DANGLING_SYMLINK || finding->cause == CAUSE_DRIVER_VERSION_MISMATCH);
}

bool asks_for_gpu(const Attempt *attempt, const Answer *answer) {
    FOR_EACH (finding, answer->findings)
        if (misses_nvidia_library(&finding))
            return true;
    return !attempt || attempt->gpu_vendor || attempt->routes.n > 0 ||
           attempt->inquiry->question.api != API_NONE;
}

void report_sandbox_cause(Answer *answer, Finding cause, FindingTest *is_explained) {
    Findings others = {0};
    FOR_EACH (finding, answer->findings) {
        if (!is_explained(&finding)) {
            VEC_PUSH(answer->arena, others, finding);
            continue;
        }
        if (!cause.library || finding.severity < cause.severity) {
            cause.library = finding.library;
            cause.needed_by = finding.needed_by;
        }
        cause.severity = MIN(cause.severity, finding.severity);
        cause.apis |= finding.apis;
        VEC_PUSH(answer->arena, cause.absorbed, arena_copy(answer->arena, &finding, sizeof(finding)));
    }
    answer->findings = others;
    VEC_INSERT(answer->arena, answer->findings, 0, cause);
    report_rank(answer);
}
