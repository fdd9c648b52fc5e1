/* The private method behind `gpulibctl snapshot`. It puts every question that the snapshot is to answer to a
 * host that records what it reads, and writes the record to the stream. */
#include <limits.h>

#include "answer/containers.h"
#include "ask/coverage.h"
#include "ask/finish.h"
#include "base/publish.h"
#include "base/times.h"
#include "compare/setup.h"
#include "config.h"
#include "crossos/crossos.h"
#include "explain/rehearsal.h"
#include "host/accounts.h"
#include "service/asking.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/snapshot-privacy.h"
#include "snapshot/archive.h"

static void ask_doctor(Call *call, const Inquiry *inquiry) {
    Answer answer = doctor_with_memory(call, with_new_deadline(call, inquiry));
    json_object_put(doctors_reply(call, inquiry, &answer));
    if (!answer.obstacle.kind && (!inquiry->question.for_nobody || call->question.for_nobody))
        profile_of_setup(inquiry, &answer);
}

static Answer ask_why(const Call *call, const Inquiry *inquiry) {
    Answer answer = why_with_memory(call, with_new_deadline(call, inquiry));
    answer_finish(inquiry, &answer);
    return answer;
}

static void cover(const Call *call, const Inquiry *inquiry) {
    json_object_put(list_reply(with_new_deadline(call, inquiry), NULL));
    Strings names = names_to_cover(with_new_deadline(call, inquiry));
    FOR_EACH (name, names)
        ask_why(call, inquiry_about(inquiry, name));
    Strings further = further_names_to_cover(call->snapshot, names);
    FOR_EACH (name, further)
        ask_why(call, inquiry_about(inquiry, name));
    cover_surroundings(with_new_deadline(call, inquiry));
    rehearse_explanations(with_new_deadline(call, inquiry));
}

/* What a replay asks if it drops --for and --arch, and what monitoring asks. */
static void cover_plainer_views(Call *call, Host *host) {
    Question question = call->question;
    if (question.program || (question.architecture && !question.image)) {
        question.program = NULL;
        question.architecture = question.image ? question.architecture : NULL;
        const Inquiry *plain = inquiry_begin(host, question);
        ask_doctor(call, plain);
        cover(call, plain);
    }
    if (question.root || question.target || question.for_nobody)
        return;
    question.environment = environment_for_nobody(call->arena, question.environment);
    question.python_pid = 0;
    question.for_nobody = true;
    ask_doctor(call, inquiry_begin(host, question));
}

static void ask_about_thing(const Call *call, Host *host, const char *thing, json_object *outcome) {
    Question question = call->question;
    question.name = thing;
    Answer answer = ask_why(call, inquiry_begin(host, question));
    _cleanup_(json_putp) json_object *error = obstacle_error(answer.obstacle);
    _cleanup_(json_putp) json_object *reply = answer_to_json(call->arena, &answer);
    json_set_string(outcome, "thing", thing);
    json_object_object_add(outcome, error ? "failure" : "verdict",
                           json_object_get(error ?: json_member(reply, "verdict")));
}

/* The reply has what became of each thing. */
static json_object *ask_everything(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    json_object *parameters = json_object_new_object();
    ask_doctor(call, inquiry);
    /* `doctor` refuses a program of macOS or Windows, and `why` takes one. */
    bool is_crossos = crossos_is_for_program(inquiry);
    if (call->obstacle.kind && !is_crossos)
        return parameters;

    json_object *outcomes = json_set_array(parameters, "outcomes");
    FOR_EACH (thing, call->snapshot->things)
        ask_about_thing(call, inquiry->host, thing, json_append_object(outcomes));
    if (!is_crossos)
        cover(call, inquiry);
    call->obstacle = (Obstacle){0};
    /* So that the name is known, and replaced, wherever it stands. */
    user_name(inquiry->host, host_options(inquiry->host)->caller);
    cover_plainer_views(call, inquiry->host);
    call->obstacle = (Obstacle){0}; /* of a question that the user has not put */
    if (!inquiry->question.root)
        record_history(call);
    return parameters;
}

static Strings read_things(Call *call) {
    Strings things = json_member_strings(call->arena, call->parameters, "things");
    FOR_EACH (thing, things)
        if (!*thing || strlen(thing) >= PATH_MAX)
            call->invalid = "name";
    return things;
}

/* Returns NULL, or what is wrong. */
static const char *save(const Call *call, json_object *parameters) {
    Span file = {0};
    protect_privacy(call);
    const char *problem = snapshot_pack(call->snapshot, &file);
    int r = problem ? 0 : write_all(INHERITED_STREAM_FD, file);
    if (problem || r < 0)
        return problem ?: strerror(-r);
    json_set_integer(parameters, "bytes", (int64_t)file.size);
    summarize_snapshot(call, parameters);
    return NULL;
}

json_object *method_snapshot(Call *call) {
    Snapshot *snapshot = call->snapshot = snapshot_new(call->arena);
    snapshot->is_recording = true;
    snapshot->release = GPULIB_VERSION;
    snapshot->taken = time(NULL);
    snapshot->keeps_names = call_boolean(call, "keep_names");
    snapshot->things = read_things(call);
    snapshot->context = json_object_get(json_member(call->parameters, "context")) ?: json_object_new_object();

    _cleanup_(json_putp) json_object *reply = answer_question(call, NULL, ask_everything, NULL);
    if (json_member(reply, "error"))
        return json_object_get(reply);

    deadline_stop(call->deadline);
    const char *problem = save(call, json_member(reply, "parameters"));
    deadline_resume(call->deadline);
    return problem ? varlink_error(GPULIB_INTERFACE ".Failed", "reason",
                                   arena_printf(call->arena, "cannot write the snapshot: %s", problem))
                   : json_object_get(reply);
}
