/* The likely cause of a symptom, from the text alone. */
#pragma once

#include "explain/questions.h"

Finding guess_cause(Explainer *explainer, const Symptom *symptom, const Examination *examination);
/* From all the symptoms that are kernel events. */
Findings guess_gpu_events(Explainer *explainer);
bool is_logged_gpu_event(const Symptom *symptom);
