/* Which questions a symptom raises, and which of their findings would cause it. */
#pragma once

#include "explain/questions.h"

Examination examine_host(Explainer *explainer, const Symptom *symptom);
