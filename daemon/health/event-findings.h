/* From the events that GPUs have reported to findings. */
#pragma once

#include "answer/answer.h"
#include "health/gpu-event-tally.h"

/* Errors, then warnings, then notes. `vendor` may be NULL for all. A summary holds neither a time nor
 * a count, so it stays the same for as long as its finding lasts. */
Findings describe_gpu_events(Arena *arena, GpuEvents events, const char *vendor);
/* The event in whose finding this one is told; often itself. Both are among `events`. */
const GpuEvent *gpu_event_root(GpuEvents events, const GpuEvent *logged);
