/* Whether a file holds code that this host's NVIDIA GPUs can run. Nothing is read on a host without one,
 * unless it is an image's, and each file only once for all the attempts of an inquiry. */
#pragma once

#include "attempt/fault.h"

/* A GPU that a file has no code for, or next to none. */
typedef struct CodeGap {
    Card card;
    const GpuArchitecture *architecture;
    size_t n_gpus;
    size_t n_left_out;
    size_t n_modules;         /* of the file, that hold kernels */
    size_t n_running;         /* on this card */
    const char *name;         /* of the card */
    const char *machine_code; /* the targets that the file has, as lists in words */
    const char *ptx;
    Strings other_gpus; /* their numbers in the bus's order, unless the caller has chosen GPUs already */
} CodeGap;

/* A library without kernels of its own, such as cuDNN's main one, is judged by its loaded parts, and a
 * program by its libraries. */
void check_gpu_code(Attempt *attempt, const Object *object);
/* Judges libraries as one, since a package may keep optional kernels for newer GPUs in files of their own.
 * The finding is about the first of them that holds any. */
void check_gpu_code_together(Attempt *attempt, Objects objects);
