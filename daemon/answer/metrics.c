#include "answer/metrics.h"

#include "answer/gpu-vendors.h"
#include "base/escape.h"
#include "config.h"

enum {
    LABEL_BYTES_MAX = 256,
    SERIES_MAX = 200, /* of one metric */
};

typedef struct Sample {
    const char *labels;
    int64_t value;
} Sample;

typedef VEC(Sample) Samples;

/* The text of a reply is UTF-8 whatever the names are, and one byte that is not would drop the whole file. */
static const char *label(Arena *arena, const char *name, const char *text) {
    const char *value = utf8_shorten(arena, text ?: "", LABEL_BYTES_MAX);
    value = text_replace(arena, text_replace(arena, value, "\\", "\\\\"), "\"", "\\\"");
    return arena_printf(arena, "%s=\"%s\"", name, text_replace(arena, value, "\n", "\\n"));
}

static const char *labels_of(Arena *arena, json_object *object, const char *const *keys) {
    Strings labels = {0};
    FOR_STRINGS (key, keys)
        VEC_PUSH(arena, labels, label(arena, key, json_member_text(object, key)));
    return strings_join(arena, labels, ",");
}

/* Equal labels are one series, since a repeated one is an error. */
static void count(Arena *arena, Samples *samples, const char *labels, int64_t amount) {
    for (size_t i = 0; i < samples->n; i++) {
        if (streq(samples->items[i].labels, labels)) {
            samples->items[i].value += amount;
            return;
        }
    }
    if (samples->n < SERIES_MAX)
        VEC_PUSH(arena, *samples, (Sample){labels, amount});
}

static Samples single(Arena *arena, const char *labels, int64_t value) {
    Samples samples = {0};
    count(arena, &samples, labels, value);
    return samples;
}

static Samples info(Arena *arena, json_object *array, const char *const *keys) {
    Samples samples = {0};
    FOR_JSON (element, array)
        count(arena, &samples, labels_of(arena, element.value, keys), 0);
    for (size_t i = 0; i < samples.n; i++)
        samples.items[i].value = 1;
    return samples;
}

static json_object *of_system(json_object *reply, const char *key) {
    return json_member(json_member(reply, "system"), key);
}

static Samples findings(Arena *arena, json_object *reply) {
    Samples samples = {0};
    FOR_JSON (finding, json_member(reply, "findings"))
        if (!json_member_is_true(finding.value, "silenced"))
            count(arena, &samples, labels_of(arena, finding.value, STRINGS("code", "severity")), 1);
    return samples;
}

static Samples blocked(Arena *arena, json_object *reply) {
    bool any = false;
    FOR_JSON (finding, json_member(reply, "findings"))
        any |= json_member_is_true(finding.value, "blocking");
    return single(arena, "", any);
}

static Samples complete(Arena *arena, json_object *reply) {
    return single(arena, "", json_member_is_true(reply, "complete"));
}

static Samples gpus(Arena *arena, json_object *reply) {
    Samples samples = {0};
    /* So that the last card's going shows as a drop, and not as a series that ends. */
    FOR_ROWS (vendor, gpu_vendors)
        count(arena, &samples, label(arena, "vendor", vendor->name), 0);
    FOR_JSON (gpu, of_system(reply, "gpus"))
        count(arena, &samples, labels_of(arena, gpu.value, STRINGS("vendor")), 1);
    return samples;
}

static Samples drivers(Arena *arena, json_object *reply) {
    return info(arena, of_system(reply, "drivers"), STRINGS("driver", "version"));
}

static Samples libraries(Arena *arena, json_object *reply) {
    return info(arena, of_system(reply, "libraries"), STRINGS("library", "version", "path"));
}

static Samples build(Arena *arena, json_object *reply) {
    (void)reply;
    return single(arena, label(arena, "version", GPULIB_VERSION), 1);
}

static Samples last_probe(Arena *arena, json_object *reply) {
    int64_t time = json_member_integer(reply, "last_probe");
    return time > 0 ? single(arena, "", time) : (Samples){0};
}

static const struct {
    const char *name;
    Samples (*measure)(Arena *, json_object *);
    const char *help;
} gauges[] = {
    {"gpulib_findings", findings, "Findings of gpulibctl doctor, by cause code and severity."},
    {"gpulib_blocked", blocked, "Whether a finding makes this host unfit for GPU work."},
    {"gpulib_check_complete", complete, "Whether everything that the result rests on could be read."},
    {"gpulib_gpus", gpus, "GPUs on the PCI bus, without those passed through to virtual machines."},
    {"gpulib_driver_info", drivers, "The GPU drivers in the running kernel."},
    {"gpulib_library_info", libraries, "The GPU libraries that a plain program gets."},
    {"gpulib_build_info", build, "The version of gpulib."},
    {"gpulib_last_probe_timestamp_seconds", last_probe, "When the periodic probe last ran in this boot."},
};

static const char *gauge_text(Arena *arena, const char *name, const char *help, Samples samples) {
    Buffer text = {0};
    if (samples.n > 0)
        buffer_add(arena, &text, arena_printf(arena, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name));
    FOR_EACH (sample, samples) {
        const char *labels = *sample.labels ? arena_printf(arena, "{%s}", sample.labels) : "";
        buffer_add(arena, &text, arena_printf(arena, "%s%s %jd\n", name, labels, (intmax_t)sample.value));
    }
    return buffer_text(&text);
}

const char *metrics_of_reply(Arena *arena, json_object *reply) {
    Buffer text = {0};
    FOR_ROWS (gauge, gauges)
        buffer_add(arena, &text, gauge_text(arena, gauge->name, gauge->help, gauge->measure(arena, reply)));
    return buffer_text(&text);
}

const char *metrics_of_check_time(Arena *arena, int64_t time) {
    return gauge_text(arena, "gpulib_last_check_timestamp_seconds",
                      "When these metrics were last known to hold.", single(arena, "", time));
}
