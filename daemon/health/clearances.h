/* What an administrator has acknowledged with `gpulibctl clear`. answer/clearance.h describes the files. */
#pragma once

#include "answer/clearance.h"
#include "host/host.h"

typedef struct Clearance {
    const char *name;
    const char *text;
    uint64_t microseconds; /* since this boot; 0 if it was given in an earlier one */
} Clearance;

typedef VEC(Clearance) Clearances;

/* The boot id that the text starts with, as the journal spells it: without dashes. */
const char *boot_id_parse(Arena *arena, const char *text);

/* They live in `arena`. `boot_id` may be NULL. */
Clearances clearances_read(Host *host, Arena *arena, const char *boot_id);
/* Whether what the device did at that time of this boot has been acknowledged. */
bool clearances_cover(Clearances clearances, const char *device, uint64_t microseconds);
/* A text that changes with each acknowledgement that applies to the device. */
const char *clearances_mark(Arena *arena, Clearances clearances, const char *device);
