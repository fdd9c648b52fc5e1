/* What each event in the kernel log means, how bad it is, and what to do about it. */
#pragma once

#include "answer/answer.h"
#include "formats/kernel-log.h"

typedef enum Recovery {
    RECOVERY_NONE,
    RECOVERY_RESTART_PROGRAM,
    RECOVERY_WATCH,
    RECOVERY_RESET,
    RECOVERY_RESET_FABRIC,
    RECOVERY_REBOOT,
    RECOVERY_CHECK_POWER,
    RECOVERY_CHECK_SLOT,
    RECOVERY_CHECK_FIRMWARE,
    RECOVERY_CHECK_ADDRESS_SPACE,
    RECOVERY_REPLACE,
    RECOVERY_FIND_CARD, /* it has left the bus */
    RECOVERY_COUNT,
} Recovery;

typedef struct GpuEventMeaning {
    Severity severity;
    Recovery recovery;
    const char *text; /* a clause */
    bool has_code;    /* its code tells one fault from another, and is no mere count */
} GpuEventMeaning;

/* Its text is NULL for an event that is no fault of its own: it is routine, repeats another one, or has a
 * cause that the files show better. */
GpuEventMeaning gpu_event_meaning(const KernelEvent *event);
const char *recovery_advice(Recovery recovery);
