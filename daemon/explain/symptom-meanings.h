/* What each symptom most likely means, and which causes can lead to it at all. */
#pragma once

#include "answer/cause.h"
#include "explain/symptom.h"

typedef struct SymptomMeaning {
    SymptomKind kind;
    Cause likely;
    const char *summary; /* for a symptom about a library: what follows its name */
    const char *advice;  /* NULL if there is none but to ask where it happened */
    const Cause *causes; /* that a host can show for it, up to CAUSE_COUNT; NULL for any */
    bool vague;          /* nearly any fault ends in it, so it adds nothing to another finding */
    bool harmless;       /* so it gets a note, and the host is not asked */

    /* The row is only for a symptom that fits these. The lists are shell patterns. */
    Platform platform;
    const char *const *libraries; /* by file name, or by path if the pattern is one */
    const char *const *symbols;
} SymptomMeaning;

const SymptomMeaning *symptom_meaning(const Symptom *symptom);
bool symptom_may_have_cause(const SymptomMeaning *meaning, Cause cause);
