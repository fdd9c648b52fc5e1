/* Whether a file that loads can do its job: it is no stub, and if it is the driver's it fits the kernel
 * module. */
#pragma once

#include "health/machine.h"
#include "loader/library.h"

#define FORWARD_COMPATIBILITY_LIMIT "it works on data-centre GPUs only; others give CUDA error 804"

typedef enum Fitness {
    FIT,
    FIT_UNCHECKED, /* a driver library whose version, or whose module's, is not known */
    FIT_FORWARD_COMPATIBLE,
    UNFIT_STUB,
    UNFIT_VERSION,
} Fitness;

static inline bool is_unfit(Fitness fitness) {
    return fitness >= UNFIT_STUB;
}

Fitness fitness_of(Host *host, const Machine *machine, const Library *library);
/* The driver release that the file belongs to, or NULL. */
const char *driver_version_of(Host *host, const Library *library);
/* Its version as its file name gives it, if that says more than the soname; else NULL. */
const char *file_version_of(Arena *arena, const Library *library);
bool is_forward_compatibility_library(const Library *library);
/* Whether each card that NVIDIA's module drives is known to be one. */
bool has_only_geforce_cards(Host *host);
bool imports_symbol(const ElfFile *elf, const char *name);
