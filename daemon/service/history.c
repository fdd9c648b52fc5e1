/* The methods that ask what the service remembers. A private instance passes the question on. */
#include "answer/finding.h"
#include "catalog/families.h"
#include "monitor/entries.h"
#include "monitor/last-loaded.h"
#include "service/methods.h"
#include "service/replay.h"
#include "service/status.h"

enum {
    EVENTS_DEFAULT = 200,
    EVENTS_OF_ENTRIES_MAX = 2000,
    EVENTS_FOR_EVIDENCE = 100,
    RECORDED_EVENTS_MAX = 5000,
    PAGE_MILLISECONDS = 3000,
};

/* The position of the oldest event within `limit` entries, where one that stands alone counts as an entry
 * too. The first event is there only to show that older ones exist, if `is_cut`. An entry that it belongs to
 * is left out, unless nothing else would be left. */
static size_t start_of_entries(Events events, size_t limit, bool is_cut) {
    size_t start = events.n;
    for (size_t n = 0; n < limit && start > 0; n++) {
        size_t first = start - 1;
        int64_t entry = events.items[first].entry;
        while (entry && first > 0 && events.items[first - 1].entry == entry)
            first--;
        if (first == 0 && is_cut)
            return n > 0 ? start : 1;
        start = first;
    }
    return start;
}

/* As history_events(), of a snapshot's. */
static Events select_events(Arena *arena, Events all, const EventFilter *filter) {
    Events events = {0};
    FOR_EACH (event, all)
        if (event_passes(&event, filter))
            VEC_PUSH(arena, events, event);
    size_t n = MIN(events.n, filter->limit);
    return n > 0 ? (Events){.items = events.items + events.n - n, .n = n} : events;
}

/* Of the service's own history, unless `recorded` is a snapshot's. */
static json_object *history_of(const Call *call, json_object *recorded, EventFilter filter) {
    size_t limit = filter.limit;
    filter.limit = (filter.counts_entries ? EVENTS_OF_ENTRIES_MAX : limit) + 1;
    Events events = recorded ? select_events(call->arena, events_from_json(call->arena, recorded), &filter)
                             : history_events(call->service->live.monitor.history, call->arena, &filter);
    bool is_cut = events.n == filter.limit;
    size_t start = filter.counts_entries ? start_of_entries(events, limit, is_cut) : is_cut;
    bool has_more = start > 0;
    if (has_more)
        events = (Events){.items = events.items + start, .n = events.n - start};

    json_object *parameters = json_object_new_object();
    history_to_json(call->arena, events, parameters);
    json_set_boolean(parameters, "has_older", has_more);
    if (!has_more && json_member_is_true(recorded, "has_older"))
        json_set_boolean(parameters, "lacks_older", true);
    return parameters;
}

static json_object *filter_to_json(EventFilter filter) {
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "name", filter.name);
    json_set_integer(parameters, "since", filter.since);
    json_set_integer(parameters, "before", filter.before_id);
    json_set_integer(parameters, "limit", (int64_t)filter.limit);
    if (filter.counts_entries)
        json_set_boolean(parameters, "by_entry", true);
    return parameters;
}

/* The parameters of a reply to History, or NULL if there is no service. */
static json_object *find_history(const Call *call, EventFilter filter) {
    if (call->service)
        return history_of(call, NULL, filter);
    /* A snapshot has the service's own reply to what was asked when it was taken, however old the events. */
    json_object *parameters = call_ask_service(call, GPULIB_INTERFACE ".History", filter_to_json(filter));
    if (parameters || !call->snapshot)
        return parameters;
    _cleanup_(json_putp) json_object *recorded = recorded_reply(call, RECORDED_HISTORY, NULL, NULL);
    return recorded ? history_of(call, recorded, filter) : NULL;
}

static json_object *fetch_history(const Call *call, const void *data) {
    (void)data;
    Events events = {0};
    bool has_older = true;
    while (has_older && events.n < RECORDED_EVENTS_MAX) {
        EventFilter filter = {.before_id = events.n > 0 ? events.items[0].id : 0,
                              .limit = HISTORY_EVENTS_MAX};
        _cleanup_(json_putp) json_object *request =
            varlink_call(GPULIB_INTERFACE ".History", filter_to_json(filter));
        _cleanup_(json_putp) json_object *page = exchange_with_service(call, request, PAGE_MILLISECONDS);
        if (!page && events.n == 0)
            return NULL;
        Events older = events_from_json(call->arena, page);
        has_older = !page || json_member_is_true(page, "has_older");
        if (older.n == 0)
            break;
        FOR_EACH (event, events)
            VEC_PUSH(call->arena, older, event);
        events = older;
    }

    json_object *object = json_object_new_object();
    events_to_json(events, object);
    json_set_boolean(object, "has_older", has_older);
    return object;
}

void record_history(const Call *call) {
    deadline_stop(call->deadline);
    json_object_put(recorded_reply(call, RECORDED_HISTORY, fetch_history, NULL));
    deadline_resume(call->deadline);
}

json_object *method_history(Call *call) {
    EventFilter filter = {0};
    filter.name = call_string(call, call->parameters, "name", false);
    filter.since = call_integer(call, "since", INT64_MAX);
    filter.before_id = call_integer(call, "before", INT64_MAX);
    filter.limit = (size_t)call_integer(call, "limit", HISTORY_EVENTS_MAX);
    filter.counts_entries = call_boolean(call, "by_entry");
    if (filter.limit == 0)
        filter.limit = EVENTS_DEFAULT;
    if (call->invalid)
        return call_invalid_parameter(call);

    json_object *parameters = find_history(call, filter);
    if (!parameters && call->snapshot)
        return replay_refusal(call, "it holds no history, which comes from the gpulibd service");
    return parameters ? varlink_reply(parameters) : call_no_service(call);
}

json_object *method_watch(Call *call) {
    if (!call->service)
        return call_no_service(call);
    if (!call->wants_more)
        return varlink_error(VARLINK_INTERFACE ".ExpectedMore", NULL, NULL);

    call->subscribes = true;
    json_object *parameters = json_object_new_object();
    events_to_json((Events){0}, parameters);
    return varlink_reply_continuing(parameters);
}

void add_history(const Call *call, Answer *answer) {
    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        if (finding->severity != SEVERITY_ERROR || finding->search.n == 0 || !family_of(finding->library))
            continue;
        _cleanup_(json_putp) json_object *history =
            find_history(call, (EventFilter){finding->library, .limit = EVENTS_FOR_EVIDENCE});
        if (!history) {
            unchecked_add_entry(call->arena, &answer->unchecked,
                                (Unchecked){"when it last loaded", "only the gpulibd service remembers that",
                                            .is_minor = true});
            return;
        }
        add_last_loaded(call->arena, finding, events_from_json(call->arena, history));
    }
}

static bool is_open(Arena *arena, json_object *open, const Finding *finding) {
    FOR_JSON (entry, open)
        if (json_member_is(entry.value, "code", cause_code(finding->cause)) &&
            streq_ptr(json_member_bytes(arena, entry.value, "subject"), finding->subject))
            return true;
    return false;
}

static json_object *open_findings(const Call *call) {
    if (call->service)
        return service_findings_to_json(call->arena, call->service);
    _cleanup_(json_putp) json_object *status =
        call_ask_service(call, GPULIB_INTERFACE ".Status", json_object_new_object());
    return json_object_get(json_member(json_member(status, "service"), "findings"));
}

void raise_regressions(const Call *call, Answer *answer) {
    bool any_in_doubt = false;
    FOR_EACH (finding, answer->findings)
        any_in_doubt |= finding.may_be_unused;
    _cleanup_(json_putp) json_object *open = any_in_doubt ? open_findings(call) : NULL;

    for (size_t i = 0; i < answer->findings.n; i++) {
        Finding *finding = &answer->findings.items[i];
        if (!finding->may_be_unused || !is_open(call->arena, open, finding))
            continue;
        finding->severity = SEVERITY_ERROR;
        finding_add_evidence(call->arena, finding, "The service has seen this work before.");
    }
}
