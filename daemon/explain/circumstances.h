/* What a text shows, and no question about a library leads to: a device, a mount, a package, or a program
 * that does not search as a plain one in this shell does. */
#pragma once

#include "explain/questions.h"

Findings examine_devices(Explainer *explainer, const Symptom *symptom);
/* The library's path leads nowhere. */
Examination examine_lost_file(Explainer *explainer, const Symptom *symptom);
/* Adds to the examination whatever this kind of symptom calls for. */
void consider_symptom(Explainer *explainer, const Symptom *symptom, Examination *examination);
/* A sentence, if a suspend is a likely reason for this error on this host; or NULL. */
const char *suspends_behind(const Inquiry *inquiry, const ErrorCode *error);
/* Looks at those that need nothing from a text. */
void rehearse_circumstances(Explainer *explainer);
