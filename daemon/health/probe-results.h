/* What gpulib-probe.timer found when it last ran. */
#pragma once

#include "answer/answer.h"
#include "host/host.h"

#define PROBE_RESULTS_PATH "/run/gpulib-probe/result.json"

typedef struct StoredProbe {
    int64_t time; /* or 0 */
    Findings findings;
    Strings checked;
    UncheckedList unchecked;
} StoredProbe;

/* Empty if there is no result from this boot: the timer is optional. */
StoredProbe stored_probe_read(Host *host);
