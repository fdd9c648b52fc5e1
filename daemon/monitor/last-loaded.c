#include "monitor/last-loaded.h"

#include "base/times.h"

enum {
    CHANGES_SHOWN_MAX = 3,
};

static const Event *last_turn_of(Events events, const char *name) {
    for (size_t i = events.n; i-- > 0;) {
        const Event *event = &events.items[i];
        if (streq(event->name, name) &&
            matches_any(event->kind, STRINGS(EVENT_STOPPED_LOADING, EVENT_LOADS_AGAIN)))
            return event;
    }
    return NULL;
}

void add_last_loaded(Arena *arena, Finding *finding, Events events) {
    const Event *stop = last_turn_of(events, finding->library);
    /* The history knows a plain program's view. A fault of the caller's own making has another cause. */
    if (!stop || !streq(stop->kind, EVENT_STOPPED_LOADING) ||
        !streq_ptr(stop->code, cause_code(finding->cause)))
        return;

    const char *since = time_format(arena, stop->since, true);
    VEC_PUSH(arena, finding->evidence,
             stop->time - stop->since <= 1
                 ? arena_printf(arena, "It last loaded on %s.", since)
                 : arena_printf(arena, "It last loaded on %s, and no longer did on %s.", since,
                                time_format(arena, stop->time, true)));

    size_t n_shown = 0;
    FOR_EACH (event, events)
        if (event.time == stop->time && event.id < stop->id && streq(event.name, stop->name) &&
            event_is_about_a_file(&event) && n_shown++ < CHANGES_SHOWN_MAX)
            VEC_PUSH(arena, finding->evidence, arena_printf(arena, "Then %s", event.summary));
    if (stop->transaction)
        VEC_PUSH(arena, finding->evidence,
                 arena_printf(arena, "The package log shows at that time: %s.", stop->transaction));
}
