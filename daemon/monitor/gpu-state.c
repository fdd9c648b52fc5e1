#include "monitor/gpu-state.h"

#include <time.h>

#include "health/event-findings.h"
#include "health/known-cards.h"
#include "monitor/policy.h"

void monitor_learn_boot_id(Monitor *monitor, const char *given) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = given ? NULL : monitor_new_host(monitor, &arena);
    const char *text = host ? host_read_kernel_constant(host, BOOT_ID_PATH) : given;
    xstrreplace(&monitor->gpus.boot_id, text ? boot_id_parse(&arena, text) : NULL);
}

static KnownCards known_cards(const Monitor *monitor, Arena *arena) {
    return known_cards_parse(arena, scan_unit_facts(scan_units_find(&monitor->units, SCAN_CARDS, "")));
}

void monitor_survey_gpus(Monitor *monitor) {
    GpuState *gpus = &monitor->gpus;
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(host_closep) Host *host = monitor_new_host(monitor, &arena);
    if (!host)
        return;

    arena_done(&gpus->acknowledgements_arena);
    gpus->acknowledgements = acknowledgements_read(host, &gpus->acknowledgements_arena, gpus->boot_id);
    gpu_event_tally_acknowledge(&gpus->tally, gpus->acknowledgements);

    KnownCards cards =
        known_cards_update(host, known_cards(monitor, &arena), gpus->acknowledgements, time(NULL));
    const char *text = known_cards_format(&arena, cards);
    ScanUnit *unit = scan_units_ensure(&monitor->units, SCAN_CARDS, "");
    if (!streq(scan_unit_facts(unit) ?: NO_FACTS, text)) {
        xstrreplace(&unit->fresh, text);
        gpus->n_card_changes++;
    }
}

void monitor_put_kernel_record(Monitor *monitor, Span message, int64_t time, uint64_t microseconds) {
    KernelEvent event = kernel_event_parse(message);
    if (!acknowledgements_cover(monitor->gpus.acknowledgements, event.device.text, microseconds))
        gpu_event_tally_add(&monitor->gpus.tally, event, time, microseconds);
}

GpuEvents monitor_gpu_events(const Monitor *monitor, Arena *arena) {
    const GpuState *gpus = &monitor->gpus;
    GpuEvents events = {0};
    for (size_t i = 0; gpus->log_is_read && i < gpus->tally.n; i++)
        VEC_PUSH(arena, events, gpus->tally.items[i]);
    known_cards_add_faults(arena, known_cards(monitor, arena), &events);
    return events;
}

static void add_open_findings(const Monitor *monitor, Arena *arena, Facts *findings) {
    Facts open = monitor_findings(monitor, arena);
    FOR_EACH (fact, open)
        if (streq_ptr(fact.code, cause_code(CAUSE_GPU_FAULT)) ||
            streq_ptr(fact.code, cause_code(CAUSE_GPU_LOST)))
            VEC_PUSH(arena, *findings, fact);
}

void monitor_add_gpu_findings(const Monitor *monitor, Arena *arena, Facts *findings) {
    if (!monitor->gpus.log_is_read) {
        add_open_findings(monitor, arena, findings);
        return;
    }

    Answer answer = {0};
    describe_gpu_faults(arena, monitor_gpu_events(monitor, arena), NULL, &answer);
    FOR_EACH (finding, answer.findings) {
        const char *code = cause_code(finding.cause);
        if (finding.severity != SEVERITY_NOTE &&
            !configuration_silences(monitor->configuration, finding.cause, finding.subject, finding.library))
            VEC_PUSH(arena, *findings,
                     (Fact){arena_printf(arena, "%s %s", code, finding.summary), .name = finding.library,
                            .path = finding.subject, .code = code, .detail = finding.summary});
    }
}

bool monitor_has_gpu_news(const Monitor *monitor) {
    _cleanup_(arena_done) Arena arena = {0};
    Facts before = {0};
    Facts after = {0};
    add_open_findings(monitor, &arena, &before);
    monitor_add_gpu_findings(monitor, &arena, &after);
    const ScanUnit *cards = scan_units_find(&monitor->units, SCAN_CARDS, "");
    return (cards && cards->fresh) || !streq(facts_format(&arena, before), facts_format(&arena, after));
}
