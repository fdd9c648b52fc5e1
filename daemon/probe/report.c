#include "probe/report.h"

#include "answer/finding.h"
#include <sys/wait.h>
#include <time.h>

#define RESULT_OK "ok"
#define RESULT_BUSY "busy"
#define RESULT_FAILED "failed"

/* One task, with all that is needed to put it into words. */
typedef struct Case {
    Report *report;
    const Vendor *vendor;
    const Trial *trial;
    const Task *task;
    const char *label;
} Case;

static const ErrorCode *error_of(const Case *c) {
    return c->task->outcome == OUTCOME_ERROR ? c->vendor->api->error(c->task->code) : NULL;
}

static bool is_kind(const Case *c, ErrorKind kind) {
    return c->task->outcome == OUTCOME_ERROR && error_of(c)->kind == kind;
}

static bool is_busy(const Case *c) {
    return c->task->outcome == OUTCOME_UNAVAILABLE || is_kind(c, ERROR_BUSY);
}

static const char *describe_end(const Case *c) {
    Arena *arena = c->report->arena;
    int status = c->trial->status;
    if (c->trial->timed_out)
        return arena_printf(arena, "it hung in %s, and was stopped after %u s", c->task->call,
                            c->report->seconds);
    if (WIFSIGNALED(status))
        return arena_printf(arena, "it crashed in %s (%s)", c->task->call, strsignal(WTERMSIG(status)));
    return arena_printf(arena, "it ended the process in %s, with status %d", c->task->call,
                        WEXITSTATUS(status));
}

static const char *describe(const Case *c) {
    Arena *arena = c->report->arena;
    const Task *task = c->task;
    switch (task->outcome) {
    case OUTCOME_DONE:
        return "it offers no device";
    case OUTCOME_ERROR:
        return arena_printf(arena, "%s returned %d (%s)", task->call, task->code, error_of(c)->meaning);
    case OUTCOME_NOT_INSTALLED:
        return arena_printf(arena, "the loader finds no %s", c->vendor->api->library);
    case OUTCOME_NOT_LOADED:
    case OUTCOME_WRONG_NUMBERS:
    case OUTCOME_UNAVAILABLE:
        return task->detail;
    default:
        return describe_end(c);
    }
}

static void add_hints(const Case *c, Finding *finding) {
    Arena *arena = c->report->arena;
    const ErrorCode *error = error_of(c);
    if (error && error->advice)
        error_add_advice(arena, error, finding);
    else if (c->task->outcome == OUTCOME_WRONG_NUMBERS)
        finding_add_hint(
            arena, finding, false,
            "Do not trust this device's results. Undo any overclocking and reboot; if it stays, try "
            "another driver version, and then have the hardware tested.");
    else if (c->task->outcome == OUTCOME_UNFINISHED && c->task == &c->trial->log->start &&
             c->vendor->manifest)
        finding_add_hint(
            arena, finding, true,
            "Upgrade or reinstall this vendor's driver. Until then, move its manifest aside: every OpenCL "
            "program starts every vendor, and so meets this too.");
    else
        hint_add_inspection(
            arena,
            finding_add_hint(arena, finding, false,
                             "Look for the cause in the libraries, the kernel driver and its log."),
            STRINGS("gpulibctl", "doctor"));
}

static Strings gather_evidence(const Case *c) {
    Arena *arena = c->report->arena;
    Strings lines = {0};
    if (c->vendor->expected && (c->task->outcome == OUTCOME_DONE || is_kind(c, ERROR_NO_DEVICE)))
        VEC_PUSH(arena, lines, c->vendor->expected);
    if (*c->trial->log->library)
        VEC_PUSH(
            arena, lines,
            arena_printf(arena, "%s was loaded from %s.", c->vendor->api->library, c->trial->log->library));
    if (c->task->outcome == OUTCOME_ERROR && *c->task->detail)
        VEC_PUSH(arena, lines, arena_printf(arena, "The compiler said: %s", c->task->detail));
    if (c->trial->last_words)
        VEC_PUSH(arena, lines,
                 arena_printf(arena, "The last line that it printed: %s", c->trial->last_words));
    return lines;
}

static void add_failure(const Case *c) {
    Arena *arena = c->report->arena;
    const char *library = c->vendor->api->library;
    Finding finding = {
        .cause = is_kind(c, ERROR_STUB) ? CAUSE_STUB_LIBRARY : CAUSE_PROBE_FAILED,
        .severity = SEVERITY_ERROR,
        .library = library,
        .subject = c->vendor->manifest ?: (*c->trial->log->library ? c->trial->log->library : library),
        .summary = arena_printf(arena, "%s does not work: %s.", c->label, describe(c)),
        .evidence = gather_evidence(c),
    };
    if (c->task != &c->trial->log->start)
        finding.subject = c->task->name;
    add_hints(c, &finding);
    VEC_PUSH(arena, c->report->answer.findings, finding);
}

static void add_unchecked(const Case *c, const char *reason) {
    unchecked_add(c->report->arena, &c->report->answer.unchecked, c->label, reason);
}

bool report_start(Report *report, const Vendor *vendor, const Trial *trial) {
    Case c = {report, vendor, trial, &trial->log->start, vendor->label};
    if (c.task->outcome == OUTCOME_DONE && trial->log->n_offered > 0)
        return true;

    bool no_device = c.task->outcome == OUTCOME_DONE || is_kind(&c, ERROR_NO_DEVICE);
    if (trial->error)
        add_unchecked(&c, arena_printf(report->arena, "it could not be tried: %s", strerror(trial->error)));
    else if (c.task->outcome == OUTCOME_NOT_INSTALLED || is_busy(&c) || (no_device && !vendor->expected))
        add_unchecked(&c, describe(&c));
    else
        add_failure(&c);
    return false;
}

static const char *judge_device(const Case *c) {
    if (c->task->outcome == OUTCOME_DONE)
        return RESULT_OK;
    if (is_busy(c)) {
        add_unchecked(c, describe(c));
        return RESULT_BUSY;
    }
    add_failure(c);
    return RESULT_FAILED;
}

void report_trial(Report *report, const Vendor *vendor, const Trial *trial) {
    Arena *arena = report->arena;
    const Logbook *log = trial->log;
    if (!report_start(report, vendor, trial))
        return;

    for (const Task *task = log->devices; task < log->devices + log->n_devices; task++) {
        Case c = {report, vendor, trial, task,
                  arena_printf(arena, "%s on %s", vendor->api->name, task->name)};
        const char *result = judge_device(&c);
        VEC_PUSH(arena, report->devices, (DeviceResult){vendor->api->name, task->name, result});
    }
    if (log->n_offered > log->n_devices)
        unchecked_add(arena, &report->answer.unchecked, vendor->label,
                      arena_printf(arena, "the probe ended before %zu of its %zu devices",
                                   log->n_offered - log->n_devices, log->n_offered));
}

void report_conclude(Report *report) {
    Answer *answer = &report->answer;
    FOR_EACH (device, report->devices)
        if (streq(device.result, RESULT_OK))
            VEC_PUSH(report->arena, answer->checked,
                     arena_printf(report->arena, "%s on %s", device.api, device.name));
    if (answer->findings.n > 0)
        answer->verdict = VERDICT_UNUSABLE;
    else
        answer->verdict = answer->checked.n > 0 ? VERDICT_LOADS : VERDICT_UNKNOWN;
}

json_object *report_to_json(const Report *report) {
    json_object *object = answer_to_json(report->arena, &report->answer);
    json_set_integer(object, "time", time(NULL));
    json_object *devices = json_set_array(object, "devices");
    FOR_EACH (device, report->devices) {
        json_object *element = json_append_object(devices);
        json_set_string(element, "api", device.api);
        json_set_string(element, "name", device.name);
        json_set_string(element, "result", device.result);
    }
    return object;
}
