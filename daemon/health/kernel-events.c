#include "health/kernel-events.h"

#include "health/machine.h"

typedef struct KnownLog {
    KernelLogSource *source;
    void *context;
    bool is_read;
    KernelLog log;
} KnownLog;

typedef struct Reading {
    GpuEventTally tally;
    Acknowledgements acknowledgements;
} Reading;

static const char *const gaps[] = {
    [LOG_CLOSED] = "without the gpulibd service, it takes the right to read /dev/kmsg or the system journal",
    [LOG_TOO_LONG] = "it is too long to read for one question; the gpulibd service would follow it",
    [LOG_LACKS_START] = "its oldest messages were overwritten or cleared",
    [LOG_WHOLE] = NULL,
};

static KnownLog *known_log(Host *host) {
    static const char key;
    return host_memo(host, &key, sizeof(KnownLog));
}

static KernelLog log_with_gap(const char *reason) {
    return (KernelLog){.gap = {reason ? KERNEL_LOG : NULL, reason, .is_minor = true}};
}

void kernel_log_set_source(Host *host, KernelLogSource *source, void *context) {
    *known_log(host) = (KnownLog){source, context};
}

static void on_record(void *context, const LogRecord *record) {
    Reading *reading = context;
    gpu_event_tally_add_record(&reading->tally, reading->acknowledgements, record);
}

KernelLog kernel_log_read(Host *host) {
    /* It would tell of cards that the container was not given, and of faults that the host has cleared. */
    if (machine_read(host).container)
        return log_with_gap("in a container, only the host's gpulibd service can tell of it");
    if (host_options(host)->mounted)
        return log_with_gap("from a pod, only a gpulibd service on the node can tell of it");

    Arena *arena = host_arena(host);
    const char *text = host_read_kernel_constant(host, BOOT_ID_PATH);
    const char *boot_id = text ? boot_id_parse(arena, text) : NULL;
    Reading *reading = arena_alloc(arena, 1, sizeof(Reading));
    reading->acknowledgements = acknowledgements_read(host, arena, boot_id);
    LogCoverage coverage = host_read_kernel_log(host, boot_id, on_record, reading);

    KernelLog log = log_with_gap(gaps[coverage]);
    /* What was not read may have ended the faults that were. */
    if (coverage != LOG_TOO_LONG)
        log.events = (GpuEvents){reading->tally.items, reading->tally.n};
    log.gap.is_minor = coverage != LOG_TOO_LONG;
    return log;
}

const KernelLog *kernel_log(Host *host) {
    KnownLog *known = known_log(host);
    if (!known->is_read)
        known->log = known->source ? known->source(host, known->context) : log_with_gap("it is not at hand");
    known->is_read = true;
    return &known->log;
}

const GpuEvent *kernel_log_find(Host *host, KernelEventKind kind, const char *device) {
    GpuEvents events = kernel_log(host)->events;
    const GpuEvent *latest = NULL;
    for (size_t i = 0; i < events.n; i++) {
        const GpuEvent *entry = &events.items[i];
        if (entry->event.kind == kind && (!device || streq(device, entry->event.device.text)) &&
            (!latest || entry->last >= latest->last))
            latest = entry;
    }
    return latest;
}
