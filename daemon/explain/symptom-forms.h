/* The forms in which programs say that a library or a GPU has failed them. */
#pragma once

#include "explain/symptoms.h"

typedef enum FormRole {
    FORM_PLAIN,
    FORM_WEAK,     /* everyday words, which count only for a GPU's library */
    FORM_LISTED,   /* in ldd's output, whose command line may stand above it */
    FORM_FOLLOWED, /* by more names, one to a line */
    FORM_TRIED,    /* it counts only if nothing excuses its library */
    FORM_EXCUSES,  /* its library was found after all; if it has none, the module was not a GPU's */
    FORM_HARMLESS, /* it keeps a later row from taking these words for a symptom */
    FORM_KERNEL,   /* the start of a record for kernel-log.h */
} FormRole;

typedef struct Form {
    SymptomKind kind;    /* none if the pattern's error number or the role decides */
    const char *pattern; /* see symptom-pattern.h */
    const char *api;
    const char *library; /* that it blames without naming it */
    Platform platform;
    unsigned program_bits;
    FormRole role;
} Form;

/* Walks the table: NULL past its end. Of the forms that match at one anchor, the first counts. */
const Form *form_at(size_t index);

/* Patterns for what may stand before a blamed library's name, and tells who wanted it. NULL-terminated. */
extern const char *const form_leads[];
