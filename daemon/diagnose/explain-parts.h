/* What the parts of explain() share. */
#pragma once

#include "catalog/symptom-meanings.h"
#include "diagnose/explain.h"

typedef struct Asked {
    Question question;
    Answer answer;
} Asked;

typedef struct Explainer {
    Inquiry *inquiry;
    Arena *arena;
    Question question; /* as the caller put it */
    Symptoms symptoms;
    VEC(const Asked *) asked;
    const Answer *doctors;
    size_t n_searches;
    Answer answer;
} Explainer;

/* What this host says to one symptom. */
typedef struct Examination {
    Findings findings;   /* that would cause it */
    const char *remark;  /* if there are none: why the host shows none. A sentence */
    bool needs_variable; /* it loads here, but only thanks to the caller's LD_LIBRARY_PATH */
} Examination;

/* explain-host.c */
Examination examine_host(Explainer *explainer, const Symptom *symptom);
/* why(), once for each question. NULL if there is no answer, or too many have been asked for. */
const Answer *ask_why(Explainer *explainer, Question question);
/* False if the service would have to open it on the text's word. It has then refused. */
bool may_look_at(Explainer *explainer, const char *path);

/* explain-java.c */
Examination examine_java_path(Explainer *explainer, const Symptom *symptom);
/* Those that hold a file of this name. The walk is bounded. */
Strings directories_below_current(Explainer *explainer, const char *name);

/* explain-guess.c */
Finding guess_cause(Explainer *explainer, const Symptom *symptom, const Examination *examination);
/* From all the symptoms that are kernel events. */
Findings guess_gpu_faults(Explainer *explainer);
bool is_logged_gpu_fault(const Symptom *symptom);
