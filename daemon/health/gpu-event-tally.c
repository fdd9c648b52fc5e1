#include "health/gpu-event-tally.h"

#include <stdio.h>

#include "catalog/gpu-events.h"

enum {
    /* The driver probes its cards before it says that it is loading. What it found then is no history. */
    PROBE_MICROSECONDS_MAX = 10 * 1000 * 1000,
};

static void remove_at(GpuEventTally *tally, size_t i) {
    tally->n--;
    memmove(&tally->items[i], &tally->items[i + 1], (tally->n - i) * sizeof(GpuEvent));
    tally->n_changes++;
}

static void forget_earlier_driver(GpuEventTally *tally, const char *vendor, uint64_t microseconds) {
    for (size_t i = tally->n; i-- > 0;) {
        GpuEvent *entry = &tally->items[i];
        if (!streq_ptr(entry->event.vendor, vendor))
            continue;
        if (entry->event.at_probe && microseconds - entry->microseconds < PROBE_MICROSECONDS_MAX)
            entry->event.at_probe = false;
        else
            remove_at(tally, i);
    }
}

/* Each Xid 154 overrules the one before. */
static bool is_same_event(const KernelEvent *a, const KernelEvent *b) {
    return a->kind == b->kind && streq(a->device.text, b->device.text) && streq(a->code, b->code) &&
           (streq_ptr(a->qualifier, b->qualifier) || leading_number(a->code) == XID_RECOVERY_ACTION);
}

/* The higher, the less it matters. */
static int mildness(const KernelEvent *event) {
    GpuEventMeaning meaning = gpu_event_meaning(event);
    return meaning.recovery == RECOVERY_FIND_CARD ? -1 : (int)meaning.severity;
}

static bool make_room(GpuEventTally *tally, const KernelEvent *event) {
    if (tally->n < GPU_EVENTS_MAX)
        return true;
    size_t mildest = 0;
    for (size_t i = 1; i < tally->n; i++)
        if (mildness(&tally->items[i].event) > mildness(&tally->items[mildest].event))
            mildest = i;
    if (mildness(&tally->items[mildest].event) <= mildness(event))
        return false;
    remove_at(tally, mildest);
    return true;
}

static GpuEvent *entry_for(GpuEventTally *tally, const KernelEvent *event, int64_t time) {
    for (size_t i = 0; i < tally->n; i++)
        if (is_same_event(&tally->items[i].event, event))
            return &tally->items[i];
    if (!make_room(tally, event))
        return NULL;
    tally->items[tally->n] = (GpuEvent){.first = time};
    return &tally->items[tally->n++];
}

void gpu_event_tally_add(GpuEventTally *tally, KernelEvent event, int64_t time, uint64_t microseconds) {
    if (event.kind == KERNEL_NVIDIA_LOADED)
        forget_earlier_driver(tally, event.vendor, microseconds);

    GpuEventMeaning meaning = gpu_event_meaning(&event);
    if (!meaning.has_code)
        event.code[0] = '\0';
    GpuEvent *entry = meaning.text ? entry_for(tally, &event, time) : NULL;
    if (entry) {
        *entry = (GpuEvent){event, entry->count + 1, entry->first, time, microseconds};
        tally->n_changes++;
    }
}

void gpu_event_tally_acknowledge(GpuEventTally *tally, Acknowledgements acknowledgements) {
    for (size_t i = tally->n; i-- > 0;)
        if (acknowledgements_cover(acknowledgements, tally->items[i].event.device.text,
                                   tally->items[i].microseconds))
            remove_at(tally, i);
}

static const char *unless_empty(const char *text) {
    return is_empty(text) ? NULL : text;
}

void gpu_events_to_json(GpuEvents events, json_object *object) {
    json_object *array = json_set_array(object, "faults");
    FOR_EACH (entry, events) {
        json_object *element = json_append_object(array);
        json_set_string(element, "kind", kernel_event_kind_name(entry.event.kind));
        json_set_string(element, "code", unless_empty(entry.event.code));
        json_set_string(element, "qualifier", entry.event.qualifier);
        json_set_string(element, "vendor", entry.event.vendor);
        json_set_string(element, "device", unless_empty(entry.event.device.text));
        json_set_integer(element, "first", entry.first);
        json_set_integer(element, "last", entry.last);
        json_set_integer(element, "count", entry.count);
    }
}

GpuEvents gpu_events_from_json(Arena *arena, json_object *object) {
    GpuEvents events = {0};
    FOR_JSON (element, json_member(object, "faults")) {
        KernelEvent event = {.kind = kernel_event_kind_by_name(json_member_text(element.value, "kind")),
                             .vendor = json_member_bytes(arena, element.value, "vendor"),
                             .qualifier = json_member_bytes(arena, element.value, "qualifier")};
        snprintf(event.code, sizeof(event.code), "%s", json_member_text(element.value, "code") ?: "");
        pci_address_parse(json_member_text(element.value, "device") ?: "", &event.device);
        if (event.vendor && gpu_event_meaning(&event).text)
            VEC_PUSH(arena, events,
                     (GpuEvent){event, json_member_integer(element.value, "count"),
                                json_member_integer(element.value, "first"),
                                json_member_integer(element.value, "last")});
    }
    return events;
}
