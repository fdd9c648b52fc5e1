/* What the loader learns from this machine's processor. */
#pragma once

#include "base/text.h"
#include "formats/architecture.h"

typedef struct Processor {
    const char *platform; /* $PLATFORM; NULL if it is not known */
    Strings hwcaps;       /* supported subdirectories of glibc-hwcaps, the best first */
    Strings legacy;       /* the components of older subdirectories, outermost first */
    unsigned isa_level;   /* x86 alone: 0 for the baseline, 3 for x86-64-v4 */
} Processor;

Processor processor_for(Arena *arena, const Architecture *architecture);
/* The bit that ld.so.cache uses for a legacy subdirectory of this name, or 0. */
uint64_t legacy_hwcap_bit(const Architecture *architecture, const char *name);
