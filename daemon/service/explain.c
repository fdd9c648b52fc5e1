/* Explain: of a text in the request, or of a stream that gpulibctl has handed to its private instance. */
#include "explain/explain.h"

#include <errno.h>
#include <poll.h>

#include "ask/image-needs.h"
#include "ask/root-view.h"
#include "base/escape.h"
#include "explain/origin.h"
#include "service/asking.h"
#include "service/methods.h"

enum {
    /* Nothing interrupts the service's loop. A longer text is the caller's to pay for. */
    SERVICE_TEXT_BYTES_MAX = 16 << 10,
    CHUNK_BYTES = 64 << 10,
};

Answer explain_with_memory(const Call *call, const Inquiry *inquiry, Symptoms symptoms) {
    Answer answer = explain(with_expectations(call, inquiry), symptoms);
    bool is_about_any = false;
    FOR_EACH (mention, symptoms.mentions.all)
        is_about_any |= mention.in_trouble && mention_is_of_any_gpu(&mention);
    weigh_explanation_for_root(inquiry, is_about_any, &answer);
    add_image_needs(inquiry, &answer);
    if (answer.findings.n > 0 && !host_options(inquiry->host)->foreign)
        add_history(call, &answer);
    if ((answer.gpu_vendor || is_about_any) && !inquiry->question.root)
        add_gpu_faults(inquiry, &answer, is_about_any ? NULL : answer.gpu_vendor);
    blame_lost_gpus(call, inquiry, &answer);
    return answer;
}

typedef struct Reading {
    const Symptoms *symptoms;
    bool *ret_has_fault;
    const char *unseen_unit; /* that the text names, and a snapshot was not taken for */
} Reading;

static json_object *answer_symptoms(Call *call, const Inquiry *inquiry, const void *data) {
    const Reading *reading = data;
    Answer answer = explain_with_memory(call, inquiry, *reading->symptoms);
    if (reading->unseen_unit)
        unchecked_add(call->arena, &answer.unchecked, reading->unseen_unit,
                      arena_printf(call->arena, "%s; one that is taken with --unit does",
                                   blind_spot_reason(call->arena, ENOT_RECORDED)));
    *reading->ret_has_fault = has_found_fault(&answer);
    json_object *parameters = finished_reply(call, inquiry, &answer);
    if (!*reading->ret_has_fault && (reading->unseen_unit || host_misses_record(inquiry->host)))
        json_set_boolean(parameters, "needs_other_snapshot", true);
    return parameters;
}

/* NULL if the text is of no service, or the caller has chosen a point of view. */
static const char *unit_to_try(const Call *call, const Symptoms *symptoms) {
    const char *unit = unit_of_text(call->arena, &symptoms->mentions);
    json_object *given = json_member(call->parameters, "context");
    FOR_STRINGS (key, STRINGS("pid", "unit", "container", "root", "node", "program"))
        unit = json_member(given, key) ? NULL : unit;
    return !given || json_object_is_type(given, json_type_object) ? unit : NULL;
}

/* NULL if it is not on this host. */
static json_object *answer_as_unit(Call *call, const char *unit, const Reading *reading) {
    json_object *given = json_member(call->parameters, "context");
    _cleanup_(json_putp) json_object *parameters = json_object_new_object();
    json_object *context = json_set_object(parameters, "context");
    if (given) {
        json_object_object_foreach(given, key, member)
            json_object_object_add(context, key, json_object_get(member));
    }
    json_set_string(context, "unit", unit);
    Call inner = *call;
    inner.parameters = parameters;
    _cleanup_(json_putp) json_object *reply = answer_question(&inner, NULL, answer_symptoms, reading);
    bool is_answer =
        !json_member(reply, "error") || json_member_is(reply, "error", GPULIB_INTERFACE ".NeedsCaller");
    return is_answer ? json_object_get(reply) : NULL;
}

/* A unit that shows no fault may have been named in passing. */
static json_object *answer_read_text(Call *call, const Symptoms *symptoms) {
    bool has_fault = false;
    const char *unit = unit_to_try(call, symptoms);
    Reading reading = {symptoms, &has_fault, call->snapshot ? unit : NULL};
    _cleanup_(json_putp) json_object *units =
        unit && !call->snapshot ? answer_as_unit(call, unit, &reading) : NULL;
    if (units && (has_fault || json_member(units, "error")))
        return json_object_get(units);
    _cleanup_(json_putp) json_object *callers = answer_question(call, NULL, answer_symptoms, &reading);
    return json_object_get(!units || (has_fault && !json_member(callers, "error")) ? callers : units);
}

json_object *method_explain(Call *call) {
    const char *escaped = json_member_text(call->parameters, "text");
    const char *text = escaped ? wire_unescape(call->arena, escaped) : NULL;
    if (!text) {
        call->invalid = "text";
        return call_invalid_parameter(call);
    }
    if (!call->peer->is_owner && strlen(text) > SERVICE_TEXT_BYTES_MAX)
        return varlink_error(GPULIB_INTERFACE ".NeedsCaller", "what", "a long text");

    _cleanup_(symptom_reader_freep) SymptomReader *reader = explain_reader_new();
    symptom_reader_feed(reader, span_of_text(text));
    Symptoms symptoms = symptom_reader_finish(reader, call->arena);
    return answer_read_text(call, &symptoms);
}

/* Returns 0 at the end of the stream, or a negative errno. */
static int read_stream(Arena *arena, int fd, SymptomReader *reader) {
    unsigned char *chunk = arena_alloc(arena, CHUNK_BYTES, 1);
    for (;;) {
        /* If the client is killed, we must not go on taking what is typed at its terminal. */
        struct pollfd waits[] = {{fd, POLLIN}, {INHERITED_SOCKET_FD, 0}};
        if (poll(waits, ARRAY_SIZE(waits), -1) > 0 && waits[1].revents)
            return -EPIPE;
        ssize_t n = read(fd, chunk, CHUNK_BYTES);
        if (n > 0)
            symptom_reader_feed(reader, (Span){chunk, (size_t)n});
        else if (n == 0)
            return 0;
        else if (errno != EINTR && errno != EAGAIN)
            return -errno;
    }
}

json_object *method_explain_stream(Call *call) {
    _cleanup_(symptom_reader_freep) SymptomReader *reader = explain_reader_new();
    deadline_stop(call->deadline);
    int r = read_stream(call->arena, INHERITED_STREAM_FD, reader);
    deadline_resume(call->deadline);

    Symptoms symptoms = symptom_reader_finish(reader, call->arena);
    if (r < 0)
        return varlink_error(GPULIB_INTERFACE ".Failed", "reason",
                             arena_printf(call->arena, "cannot read the text: %s", strerror(-r)));
    if (symptom_reader_met_nul(reader))
        return varlink_error(
            GPULIB_INTERFACE ".Failed", "reason",
            "the text holds NUL bytes, as does UTF-16 without a byte order mark, or a log after a crash. "
            "Save it as UTF-8, or pass it through tr -d '\\000'");
    return answer_read_text(call, &symptoms);
}
