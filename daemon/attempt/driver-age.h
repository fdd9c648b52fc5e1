/* Which CUDA a file is from, and whether the driver runs that. */
#pragma once

#include "attempt/fault.h"

/* The major release that it is from at least, or 0: by its soname, by what it links, or by its own runtime.
 */
unsigned cuda_major_of(Host *host, const Library *library);
/* The oldest major release that has all of these libraries, or 0. */
unsigned cuda_needed_by(Strings sonames);
/* Whether CUDA releases of several majors have a library of this name, as they do libcusparse.so.12. */
bool is_shared_between_cudas(const char *soname);

/* The CUDA driver library, if the process has it by now. */
const Object *loaded_driver(const Process *process);
/* Of that library, or else of the one that it would get, or else of the kernel module. NULL if none tells. */
const char *cuda_driver_version(const Attempt *attempt);
/* False too if either is not known. */
bool driver_is_too_old_for(const Attempt *attempt, unsigned cuda_major);
/* The CUDA major of a library that is not here, if the driver would not run it; or else 0. */
unsigned cuda_beyond_driver(const Attempt *attempt, const char *soname);

/* Adds one fault at most, and returns whether it did. The process has loaded the driver. */
bool check_driver_age(Attempt *attempt, Objects objects);
/* An image has no driver to hold them to, so what they need is kept for its answer. */
void note_cuda_of_image(const Attempt *attempt, Objects objects);
