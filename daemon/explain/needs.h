/* From what a text mentions to the chains that it needs, and to their faults on this host. */
#pragma once

#include "explain/questions.h"

/* Makes the Python environment that the text comes from the explainer's. */
void adopt_mentioned_python(Explainer *explainer);
/* Returns whether the text speaks of Flatpak, and that lacks its driver. */
bool examine_named_flatpak(Explainer *explainer);
/* The packages and programs. They have search paths and builds of their own, so they go before any API. */
void examine_software(Explainer *explainer);
/* The libraries and APIs, and then all that doctor finds around them. */
void examine_chains(Explainer *explainer);
