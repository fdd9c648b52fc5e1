#include "history.h"

#include "base/varlink.h"
#include "fix/records.h"
#include "reply.h"
#include "request.h"
#include "transport.h"

/* A fix comes before what the service has noticed in the same second. */
static bool belongs_before(const Event *event, const Event *other) {
    return event->time < other->time || (event->time == other->time && other->id != 0);
}

static Events with_journals(Arena *arena, const Arguments *arguments, Events events, bool has_older) {
    int64_t since = has_older && events.n > 0 ? events.items[0].time : arguments->since;
    Events recorded = journal_events(arena);
    FOR_EACH (event, recorded) {
        if (event.time < since ||
            !event_matches_name(&event, is_empty(arguments->operand) ? NULL : arguments->operand))
            continue;
        size_t position = events.n;
        while (position > 0 && belongs_before(&event, &events.items[position - 1]))
            position--;
        VEC_INSERT(arena, events, position, event);
    }
    return events;
}

/* A time such as "2h" counts from the snapshot's clock, which only the reply tells. */
static void leave_out_older(Arena *arena, const char *since_text, json_object *parameters) {
    int64_t since = 0;
    int64_t taken = json_member_integer(json_member(parameters, "snapshot"), "taken");
    parse_since(arena, since_text, MAX(taken, 0), &since);

    Events events = events_from_json(arena, parameters), kept = {0};
    FOR_EACH (event, events)
        if (event.time >= since)
            VEC_PUSH(arena, kept, event);
    if (kept.n == events.n)
        return;
    events_to_json(kept, parameters);
    json_set_boolean(parameters, "has_older", false);
    json_object_object_del(parameters, "lacks_older");

    json_object *entries = json_member(parameters, "entries");
    for (size_t i = json_length(entries); i-- > 0;)
        if (kept.n == 0 ||
            json_member_integer(json_object_array_get_idx(entries, i), "id") < kept.items[0].id)
            json_object_array_del_idx(entries, i, 1);
}

static int show_recorded_history(Arena *arena, const Arguments *arguments, json_object *request) {
    _cleanup_(json_putp) json_object *reply = ask_private_instance(arena, request, -1);
    if (arguments->has_since && reply && !json_member(reply, "error"))
        leave_out_older(arena, arguments->since_text, json_member(reply, "parameters"));
    return present(arguments, reply);
}

int perform_history(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    if (!arguments->json)
        json_set_boolean(json_member(request, "parameters"), "by_entry", true);
    if (arguments->from)
        return show_recorded_history(&arena, arguments, request);
    _cleanup_(json_putp) json_object *reply = ask_service_only(request);
    json_object *parameters = reply_parameters(reply);
    if (reply && !parameters)
        return EXIT_NO_ANSWER;

    bool has_older = json_member_is_true(parameters, "has_older");
    Events served = events_from_json(&arena, parameters);
    Events events = with_journals(&arena, arguments, served, has_older);
    if (events.n == served.n)
        return present(arguments, reply);
    if (!reply) {
        reply = varlink_reply(parameters = json_object_new_object());
        json_set_boolean(parameters, "has_older", false);
        json_set_boolean(parameters, "journals_only", true);
    }
    events_to_json(events, parameters);
    return present(arguments, reply);
}
