/* The faults that GPUs have reported in this boot: one entry for each device and code, however often. */
#pragma once

#include "base/json.h"
#include "formats/kernel-log.h"
#include "health/clearances.h"

enum {
    GPU_FAULTS_MAX = 256,
};

typedef struct GpuFault {
    KernelEvent event;
    int64_t count;
    int64_t first; /* seconds since 1970 */
    int64_t last;
    uint64_t microseconds; /* of the last one, since the boot */
} GpuFault;

typedef VEC(GpuFault) GpuFaults;

/* A zeroed one is empty. */
typedef struct FaultTally {
    GpuFault items[GPU_FAULTS_MAX];
    size_t n;
    uint64_t n_changes;
} FaultTally;

/* Takes any event, in the log's order. When the tally is full, a milder fault makes room for a worse one. */
void fault_tally_add(FaultTally *tally, KernelEvent event, int64_t time, uint64_t microseconds);
void fault_tally_clear(FaultTally *tally, Clearances clearances);

void gpu_faults_to_json(GpuFaults faults, json_object *object);
GpuFaults gpu_faults_from_json(Arena *arena, json_object *object);
