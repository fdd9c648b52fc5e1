/* What the text around a match adds to its symptom. The text is plain, and has a NUL at either end. */
#pragma once

#include "explain/symptom-forms.h"

enum {
    /* No match, with what it looks at around it, reaches further from its anchor. */
    SYMPTOM_REACH_MAX = 8192,
};

typedef struct Match {
    const Form *form;
    const char *start;
    const char *end;
} Match;

/* All that tells one symptom from another. False if it turns out to be none. */
bool symptom_complete(Arena *arena, Match *match, Symptom *symptom);
/* The rest, which is not worth finding for a repeat. */
void symptom_annotate(Arena *arena, const Match *match, Symptom *symptom);
/* Whether healthy programs print it too. */
bool symptom_is_noise(const Match *match, const Symptom *symptom);
