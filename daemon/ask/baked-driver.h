/* NVIDIA's driver libraries inside an image, where only those of the host that runs it belong. */
#pragma once

#include "inquiry/inquiry.h"

/* The one that a plain program gets, or NULL. Stubs and forward-compatibility libraries do not count, and
 * neither does the driver of a root that boots by itself. */
const Library *baked_driver(const Inquiry *inquiry);
void report_baked_driver(const Inquiry *inquiry, const Library *library, Answer *answer);
/* Takes the library out of the image, with the other parts of its driver. */
Hint driver_removal_hint(const Inquiry *inquiry, const Library *library);
