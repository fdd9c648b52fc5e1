/* Whether a file holds code that this host's NVIDIA GPUs can run. Nothing is read on a host without one, and
 * each file only once for all the attempts of an inquiry. */
#pragma once

#include "attempt/attempt.h"

/* A library without kernels of its own, such as cuDNN's main one, is judged by its loaded parts. */
void check_gpu_code(Attempt *attempt, const Object *object);
/* Judges libraries as one, since a package may keep optional kernels for newer GPUs in files of their own.
 * The finding is about the first of them that holds any. */
void check_gpu_code_together(Attempt *attempt, Objects objects);
