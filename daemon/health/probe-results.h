/* What gpulib-probe.timer found when it last ran. */
#pragma once

#include "answer/answer.h"
#include "host/host.h"

#define PROBE_RESULTS_PATH "/run/gpulib-probe/result.json"

/* Adds nothing if there is no result from this boot: the timer is optional. */
void add_probe_results(Host *host, Answer *answer);
