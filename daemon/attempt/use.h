/* What goes wrong after loading: stubs, a driver that does not fit, and the libraries that are opened later.
 */
#pragma once

#include "attempt/fault.h"

void check_use(Attempt *attempt);
/* The CUDA driver library, if the process has it by now. */
const Object *loaded_driver(const Process *process);
/* Whether it was reached through a link such as libcudart.so.12 -> libcudart.so.11.0, and so has another ABI.
 */
bool is_other_major(Arena *arena, const Object *object);
