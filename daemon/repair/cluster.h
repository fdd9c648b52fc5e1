/* On a cluster, a GPU comes with a job and a library with a module. */
#pragma once

#include "inquiry/inquiry.h"

/* Replaces advice that would be wrong on a login node or in a job. */
void advise_under_slurm(const Inquiry *inquiry, Finding *finding);
/* "Not installed" is no sure thing while some modulefile could not be followed. */
void advise_on_unread_modules(const Inquiry *inquiry, Finding *finding, UncheckedList *unchecked);
