/* How sonames, CUDA releases and driver versions relate. */
#pragma once

#include "base/arena.h"

typedef struct CudaMajors {
    unsigned oldest; /* 0 if the name does not tell */
    unsigned newest;
} CudaMajors;

/* The CUDA releases that ship this soname. It is often not the number in the name. */
CudaMajors cuda_majors_of(const char *soname);
/* NULL for a release that we do not know. */
const char *cuda_oldest_driver(unsigned major);
/* False too if either is not known. */
bool cuda_is_past_driver(unsigned major, const char *driver_version);
/* The newest CUDA major that this driver is known to run, or 0. */
unsigned cuda_newest_major_for(const char *driver_version);
/* The release that brought a symbol, where its name says so: "12.4" for __nvJitLinkComplete_12_4. Or NULL. */
const char *cuda_release_of_symbol(Arena *arena, const char *symbol);
/* The CUDA release that this driver came with, such as "12.2"; NULL for a branch that we do not know. */
const char *cuda_release_of_driver(const char *driver_version);
/* The same, or else that of the newest older branch that we know. */
const char *cuda_release_at_least(const char *driver_version);
/* The branch of the driver that came with this release, or 0. */
unsigned cuda_branch_of_release(const char *release);
/* Walks the releases that we know, oldest first: NULL past the last. */
const char *cuda_release_at(size_t index);
