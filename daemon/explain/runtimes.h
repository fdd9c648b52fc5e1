/* A text about a container, explained on its host. */
#pragma once

#include "explain/questions.h"

/* Adds what the host's engines say to the examination of one symptom. */
void consider_runtimes(Explainer *explainer, const Symptom *symptom, Examination *examination);
/* Whether only containers have NVIDIA's driver here. */
/* For a text that complains of a container's GPU in words that no form knows. */
void examine_mentioned_engines(Explainer *explainer);
