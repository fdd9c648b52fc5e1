/* What a finding can name as its cause. The rows are in causes.def. */
#pragma once

#include <stdbool.h>

typedef enum Cause {
#define CAUSE(name, ...) CAUSE_##name,
#include "answer/causes.def"
#undef CAUSE
    CAUSE_COUNT,
} Cause;

typedef enum CauseArea {
    AREA_OF_LIBRARY, /* that of the library which the finding is about */
    AREA_HARDWARE,
    AREA_DRIVER,
    AREA_PYTHON,
    AREA_TOOLCHAIN,
} CauseArea;

typedef enum Blocks {
    BLOCKS_NOTHING,
    BLOCKS_DRIVER,
    BLOCKS_DEVICES,
} Blocks;

typedef enum Trait {
    /* No usable copy is on the host. */
    TRAIT_NEEDS_INSTALL = 1 << 0,
    /* A fault whoever uses the library. Hosts are full of optional libraries with other faults, such as a
     * dependency that nobody has installed, and doctor shows those as notes. */
    TRAIT_BROKEN_INSTALLATION = 1 << 1,
    /* A container has to be helped from its host. */
    TRAIT_OUTSIDE_CONTAINERS = 1 << 2,
    /* Another search path could have found the library. */
    TRAIT_SEARCH_MISS = 1 << 3,
    /* It shows as a fault with another cause. That finding is the first one that it has absorbed. */
    TRAIT_UNDERLYING = 1 << 4,
    /* Programs of the host itself are not hurt. */
    TRAIT_CONTAINERS_ONLY = 1 << 5,
} Trait;

const char *cause_code(Cause cause);
/* CAUSE_COUNT for a code that we do not have. */
Cause cause_by_code(const char *code);

CauseArea cause_area(Cause cause);
bool cause_has(Cause cause, Trait trait);
/* Its word in Blocking=: "driver" or "devices"; NULL for a fault of a library or a package. */
const char *cause_group(Cause cause);
