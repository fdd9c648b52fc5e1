/* Whose GPUs are here, and whether they sleep. Only what sysfs has stored is read, so none is woken. */
#pragma once

#include "base/text.h"

/* Sets of these are bit masks. */
enum {
    MAKER_NVIDIA = 1 << 0,
    MAKER_AMD = 1 << 1,
    MAKER_INTEL = 1 << 2,
    MAKER_ANY = MAKER_NVIDIA | MAKER_AMD | MAKER_INTEL,
};

typedef struct Hardware {
    unsigned present; /* not counting a GPU that is passed through to a virtual machine */
    unsigned asleep;  /* at least one of the maker's GPUs is */
} Hardware;

Hardware hardware_read(Arena *arena);
