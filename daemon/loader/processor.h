/* What the loader learns from this machine's processor. */
#pragma once

#include "formats/architecture.h"
#include "host/host.h"

typedef struct Processor {
    const char *platform; /* $PLATFORM; NULL if it is not known */
    Strings hwcaps;       /* supported subdirectories of glibc-hwcaps, the best first */
    Strings legacy;       /* the components of older subdirectories, outermost first */
    unsigned isa_level;   /* x86 alone: 0 for the baseline, 3 for x86-64-v4 */
} Processor;

/* That of the processor, which the files of a foreign root need not share. */
const Architecture *host_architecture(const Host *host);
Processor processor_for(const Host *host, const Architecture *architecture);
/* The bit that ld.so.cache uses for a legacy subdirectory of this name, or 0. */
uint64_t legacy_hwcap_bit(const Architecture *architecture, const char *name);
