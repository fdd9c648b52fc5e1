/* The private method behind `gpulibctl run`. The command has ended, and its trace is INHERITED_STREAM_FD. */
#include <signal.h>

#include "service/asking.h"
#include "service/methods.h"
#include "trace/diagnose.h"

enum {
    SHELL_SIGNAL_BASE = 128,
    EXIT_STATUS_MAX = 255,
};

typedef struct Ended {
    TracedRun run;
    int64_t exit_status;
    int64_t signal; /* or 0 */
} Ended;

/* Read, not mapped: processes that the command has left behind may still write to it. */
static Span read_start(Arena *arena, size_t size) {
    unsigned char *bytes = arena_alloc(arena, size, 1);
    ssize_t got = pread(INHERITED_STREAM_FD, bytes, size, 0);
    return (Span){bytes, (size_t)MAX(got, 0)};
}

static void describe_ending(const Ended *ended, json_object *command) {
    json_set_integer(command, ended->signal ? "signal" : "exit_status",
                     ended->signal ? ended->signal : ended->exit_status);
    json_set_string(command, ended->signal ? "exit_status" : "signal", NULL);
}

static json_object *answer_run(Call *call, const Inquiry *inquiry, const void *data) {
    const Ended *ended = data;
    Answer result = diagnose_run(inquiry, &ended->run);
    add_history(call, &result);
    if (result.gpu_vendor)
        add_gpu_faults(call, &result, result.gpu_vendor);

    json_object *parameters = finished_reply(call, inquiry, &result);
    describe_ending(ended, json_set_object(parameters, "command"));
    return parameters;
}

json_object *method_run(Call *call) {
    Ended ended = {
        .run.program = call_string(call, call->parameters, "program", true),
        .run.executed = json_member_is_true(call->parameters, "executed"),
        .run.left_processes = json_member_is_true(call->parameters, "left_processes"),
        .exit_status = call_integer(call, "exit_status", EXIT_STATUS_MAX),
        .signal = call_integer(call, "signal", NSIG),
    };
    ended.run.failed = ended.exit_status != 0 || ended.signal != 0;
    ended.run.signalled = ended.exit_status > SHELL_SIGNAL_BASE || ended.signal != 0;
    if (json_member_is_true(call->parameters, "has_trace")) {
        size_t size = trace_size(read_start(call->arena, sizeof(uint32_t)));
        ended.run.trace = trace_parse(call->arena, read_start(call->arena, size));
    }
    return answer_question(call, NULL, answer_run, &ended);
}
