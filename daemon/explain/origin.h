/* Where a message came from, when this point of view shows no cause for it. */
#pragma once

#include "explain/questions.h"

/* Whether the text has a path in site-packages, or complains of a package. */
bool is_about_python(const Mentions *mentions);
/* The one service that the text seems to come from, or NULL. It need not exist. */
const char *unit_of_text(Arena *arena, const Mentions *mentions);
/* The runtime that the text names, or NULL. */
const ContainerKind *container_of_text(const Explainer *explainer);
/* Adds the hints that ask for the other points of view. */
void ask_for_origin(const Explainer *explainer, Finding *finding);
