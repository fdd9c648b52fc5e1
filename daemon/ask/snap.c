#include "ask/snap.h"

#include "answer/finding.h"
#include "ask/sandbox-causes.h"
#include "catalog/api-libraries.h"
#include "health/snap.h"

static Finding head_of(const char *subject, Severity severity) {
    return (Finding){CAUSE_CONTAINER_WITHOUT_DRIVER, severity, .subject = subject};
}

static void check_opengl(const Inquiry *inquiry, const Attempt *attempt, const Snap *snap, Answer *answer) {
    Arena *arena = inquiry->arena;
    if (!snap->lacks_opengl || inquiry_gpus(inquiry)->cards.n == 0)
        return;
    const char *plug = arena_printf(arena, "%s:opengl", snap->name);
    Severity unasked = snap->never_asks ? SEVERITY_NOTE : SEVERITY_ERROR;
    Finding finding = finding_new(arena, head_of(plug, attempt ? SEVERITY_ERROR : unasked),
                                  "The snap %s is not connected to the interface opengl.", snap->name);
    finding_add_evidence(
        arena, &finding,
        "Without it, AppArmor denies the GPU's devices and the host's NVIDIA libraries, for CUDA too.");
    if (snap->never_asks)
        finding_add_hint(arena, &finding, false,
                         "It has no plug for that, which only its publisher can add. Until then, install the "
                         "program in another way.");
    else
        hint_add_command(
            arena,
            finding_add_hint(arena, &finding, true, "On the host, connect it. Then start the snap again."),
            STRINGS("snap", "connect", plug));
    report_sandbox_cause(answer, finding, misses_device);
}

static bool misses_content(const Finding *finding) {
    return cause_has(finding->cause, TRAIT_NEEDS_INSTALL) && finding->cause != CAUSE_NO_GPU &&
           !misses_device(finding) && !nvidia_library_of(finding) &&
           (finding->apis || api_of_library(finding->library) != API_NONE);
}

/* Its start script fails without that, whatever the program wants. */
static void check_content(const Inquiry *inquiry, const Snap *snap, Answer *answer) {
    Arena *arena = inquiry->arena;
    if (!snap->empty_plug)
        return;
    const char *plug = arena_printf(arena, "%s:%s", snap->name, snap->empty_plug);
    Finding finding =
        finding_new(arena, head_of(plug, SEVERITY_WARNING),
                    "Nothing is connected to %s, from which the snap takes its graphics libraries.", plug);
    Hint *hint =
        finding_add_hint(arena, &finding, true,
                         "On the host, install its provider and connect that. Then start the snap again.");
    hint_add_command(arena, hint, STRINGS("snap", "install", snap->provider));
    hint_add_command(arena, hint, STRINGS("snap", "connect", plug, snap->provider));
    report_sandbox_cause(answer, finding, misses_content);
}

static void add_discarding(const Inquiry *inquiry, const Snap *snap, Finding *finding, const char *first) {
    Hint *hint = finding_add_hint(
        inquiry->arena, finding, true,
        "%sQuit the snap and stop its services, and discard its namespace on the host. A reboot "
        "does the same.",
        first);
    if (snap->name)
        hint_add_command(inquiry->arena, hint, STRINGS(snap_discarder(inquiry->host), snap->name));
}

static Finding describe_gap(const Inquiry *inquiry, const Snap *snap, SnapGap gap, const char *library) {
    Arena *arena = inquiry->arena;
    const char *version = inquiry_machine(inquiry)->module_version;
    Finding finding = head_of(SNAP_LIBRARIES, SEVERITY_NOTE);
    if (gap == SNAP_GAP_STALE) {
        finding_set_summary(arena, &finding, SNAP_LIBRARIES,
                            "The host has %s, but this snap has no working link to it.", library);
        finding_add_evidence(
            arena, &finding,
            "snapd fills " SNAP_LIBRARIES
            " at a snap's first start, if NVIDIA's module is loaded, and keeps that until the next boot.");
        add_discarding(inquiry, snap, &finding, "");
    } else if (gap == SNAP_GAP_MISMATCH) {
        finding.cause = CAUSE_DRIVER_VERSION_MISMATCH;
        finding_set_summary(arena, &finding, library,
                            "The host's %s is not of the running kernel module's version, %s, so this snap "
                            "has none that works.",
                            library, version);
        finding_add_hint(
            arena, &finding, false,
            "If the driver was just upgraded, reboot. Otherwise run `gpulibctl doctor` on the host.");
    } else if (gap == SNAP_GAP_NO_GRAPHICS) {
        finding_set_summary(
            arena, &finding, SNAP_LIBRARIES,
            "The host has %s, but snapd hands in no NVIDIA library without libnvidia-glcore.so.%s.", library,
            version);
        add_discarding(inquiry, snap, &finding, "Install the driver's OpenGL libraries on the host. ");
    } else {
        finding_set_summary(arena, &finding, library,
                            "The host has %s, but snapd does not hand that library in.", library);
        finding_add_hint(arena, &finding, false,
                         "Use a build of the program that is not a strictly confined snap.");
    }
    return finding;
}

/* A snap's root is read-only, so nothing can be registered in it. */
static void advise_search_path(Arena *arena, Finding *finding) {
    Hints hints = {0};
    FOR_EACH (hint, finding->hints)
        if (!hint.needs_root)
            VEC_PUSH(arena, hints, hint);
    finding->hints = hints;
    finding_add_hint(
        arena, finding, false,
        "To make it last, its publisher has to add $SNAP_LIBRARY_PATH to the snap's LD_LIBRARY_PATH.");
}

static void check_driver(const Inquiry *inquiry, const Snap *snap, Answer *answer) {
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        if (!misses_nvidia_library(finding) || finding->cause == CAUSE_DRIVER_VERSION_MISMATCH ||
            inquiry_architecture(inquiry) != inquiry->native)
            continue;
        const char *library = nvidia_library_of(finding);
        SnapGap gap = snap_gap(inquiry->host, library, inquiry_machine(inquiry)->module_version);
        if (gap == SNAP_GAP_NOT_SOUGHT) {
            advise_search_path(inquiry->arena, finding);
        } else if (gap != SNAP_GAP_UNKNOWN) {
            report_sandbox_cause(answer, describe_gap(inquiry, snap, gap, library), misses_nvidia_library);
            return;
        }
    }
}

void check_snap(const Inquiry *inquiry, const Attempt *attempt, Answer *answer) {
    bool is_loader = attempt && api_of_library(inquiry->question.name) != API_NONE;
    if (!is_loader && !asks_for_gpu(attempt, answer))
        return;
    Snap snap = snap_read(inquiry->host, inquiry->question.environment);
    check_driver(inquiry, &snap, answer);
    check_content(inquiry, &snap, answer);
    check_opengl(inquiry, attempt, &snap, answer);
}
