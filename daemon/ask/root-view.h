/* How an answer reads when it is about a root: its point of view, the driver that a container is given, and a
 * root that holds no system. */
#pragma once

#include "inquiry/inquiry.h"

/* The paths of the programs that an image's Entrypoint and Cmd start. */
Strings image_commands(const Inquiry *inquiry);

/* The sentences on the point of view. */
void describe_root(const Inquiry *inquiry, Answer *answer);
/* For an answer about a library that the container runtime brings. */
void note_runtimes_library(const Inquiry *inquiry, Answer *answer);
void weigh_explanation_for_root(const Inquiry *inquiry, bool is_about_any_gpu, Answer *answer);

/* Whether the question is about a root in which nothing can load: it has no loader, and no program is named
 * that brings its own or needs none. */
bool root_is_blank(const Inquiry *inquiry);
void admit_blank_root(const Inquiry *inquiry, UncheckedList *unchecked);
