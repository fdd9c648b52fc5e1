/* What each symptom most likely means, and which causes can lead to it at all. */
#pragma once

#include "answer/cause.h"
#include "explain/symptoms.h"

typedef struct SymptomMeaning {
    SymptomKind kind;
    Cause likely;
    const char *summary; /* for a symptom about a library: what follows its name */
    const char *advice;
    /* All of these lists are shell patterns. */
    const char *const *causes; /* that a host can show for it; NULL for any */
    bool vague;                /* nearly any fault ends in it, so it adds nothing to another finding */
    bool harmless;             /* so it gets a note, and the host is not asked */
    bool unchecked;            /* no question of gpulib's bears on it */

    /* The row is only for a symptom that fits these. */
    Platform platform;
    const char *const *libraries; /* by file name, or by path if the pattern is one */
    const char *const *symbols;
} SymptomMeaning;

const SymptomMeaning *symptom_meaning(const Symptom *symptom);
