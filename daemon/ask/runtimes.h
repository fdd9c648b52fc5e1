/* The container engines of a host, down to whether the toolkit's programs load. */
#pragma once

#include "health/runtimes.h"
#include "inquiry/inquiry.h"

typedef struct RuntimeAnswer {
    Findings findings;
    UncheckedList unchecked;
    Strings remarks; /* sentences on what is in order */
    Hints hints;     /* for a message whose cause the host does not show */
} RuntimeAnswer;

/* `request` is NULL for a survey. */
RuntimeAnswer ask_runtimes(const Inquiry *inquiry, const Request *request);
