/* The private method behind `gpulibctl snapshot`. It puts every question that the snapshot is to answer to
 * hosts that record what they read, and writes the record to the stream. */
#include <limits.h>

#include "ask/coverage.h"
#include "ask/finish.h"
#include "base/times.h"
#include "config.h"
#include "service/asking.h"
#include "service/methods.h"
#include "snapshot/archive.h"

/* Each question has the time that it would have by itself. */
static const Inquiry *with_new_deadline(const Call *call, const Inquiry *inquiry) {
    deadline_stop(call->deadline);
    deadline_resume(call->deadline);
    host_set_deadline(inquiry->host, milliseconds_monotonic() + SOFT_DEADLINE_MILLISECONDS);
    return inquiry;
}

static void ask_why(const Call *call, const Inquiry *inquiry) {
    Answer answer = why_with_memory(call, with_new_deadline(call, inquiry));
    answer_finish(inquiry, &answer);
}

static json_object *ask_everything(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    Answer answer = doctor_with_memory(call, inquiry);
    json_object *doctors = doctors_reply(call, inquiry, &answer);
    if (call->obstacle.kind)
        return doctors;
    json_object_put(list_reply(with_new_deadline(call, inquiry), NULL));

    Strings names = names_to_cover(with_new_deadline(call, inquiry));
    FOR_EACH (name, names)
        ask_why(call, inquiry_about(inquiry, name));
    cover_surroundings(with_new_deadline(call, inquiry));
    return doctors;
}

static json_object *ask_about_thing(Call *call, const Inquiry *inquiry, const void *data) {
    (void)data;
    ask_why(call, inquiry);
    return json_object_new_object();
}

static Strings read_things(Call *call) {
    Strings things = json_member_strings(call->arena, call->parameters, "things");
    FOR_EACH (thing, things)
        if (!*thing || strlen(thing) >= PATH_MAX)
            call->invalid = "name";
    return things;
}

static json_object *failure(Arena *arena, const char *reason) {
    return varlink_error(GPULIB_INTERFACE ".Failed", "reason",
                         arena_printf(arena, "cannot write the snapshot: %s", reason));
}

static int write_all(int fd, Span bytes) {
    while (bytes.size > 0) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (n < 0)
            return -errno;
        bytes = span_from(bytes, (size_t)n);
    }
    return 0;
}

static json_object *save(Call *call, const Snapshot *snapshot) {
    Span file = {0};
    deadline_stop(call->deadline);
    const char *problem = snapshot_pack(snapshot, &file);
    int r = problem ? 0 : write_all(INHERITED_STREAM_FD, file);
    deadline_resume(call->deadline);
    if (problem || r < 0)
        return failure(call->arena, problem ?: strerror(-r));

    json_object *parameters = json_object_new_object();
    json_set_integer(parameters, "bytes", (int64_t)file.size);
    return varlink_reply(parameters);
}

json_object *method_snapshot(Call *call) {
    Snapshot *snapshot = call->snapshot = snapshot_new(call->arena);
    snapshot->is_recording = true;
    snapshot->release = GPULIB_VERSION;
    snapshot->taken = time(NULL);
    snapshot->keeps_names = call_boolean(call, "keep_names");
    snapshot->things = read_things(call);
    snapshot->context = json_object_get(json_member(call->parameters, "context")) ?: json_object_new_object();

    _cleanup_(json_putp) json_object *doctors = answer_question(call, NULL, ask_everything, NULL);
    if (json_member(doctors, "error"))
        return json_object_get(doctors);
    FOR_EACH (thing, snapshot->things) {
        _cleanup_(json_putp) json_object *reply = answer_question(call, thing, ask_about_thing, NULL);
        if (json_member(reply, "error"))
            return json_object_get(reply);
    }
    return save(call, snapshot);
}
