/* What the parts of explain() share. */
#pragma once

#include "explain/explain.h"
#include "explain/symptom-meanings.h"

typedef struct Asked {
    Question question;
    Question view; /* the same, with what answering it has added */
    Answer answer;
} Asked;

/* A finding as one question gave it, before it was folded into the answer. */
typedef struct Mendable {
    Finding finding;
    const Asked *asked; /* NULL if no single question shows it */
    size_t position;    /* of the answer's finding that stands for it */
} Mendable;

typedef struct Explainer {
    Inquiry *inquiry;
    Arena *arena;
    Question question; /* as the caller put it */
    Symptoms symptoms;
    VEC(const Asked *) asked;
    const Answer *doctors;
    VEC(Mendable) mendables;
    size_t n_searches;
    bool python_bears; /* on some symptom */
    Answer answer;
} Explainer;

/* What this host says to one symptom. */
typedef struct Examination {
    Findings findings;       /* that would cause it */
    const char *remark;      /* if there are none: why the host shows none. A sentence */
    const Answer *source;    /* of ask_why(), that they come from; or NULL */
    const char *by_variable; /* its path, if it loads here only thanks to the caller's LD_LIBRARY_PATH */
    bool confirms;           /* the remark says that this host shows it too */
    Hints hints;             /* for the guess, in the place of the general advice */
} Examination;

/* Adds what one kind of symptom calls for to the examination. */
typedef void Consideration(Explainer *explainer, const Symptom *symptom, Examination *examination);

/* explain-host.c */
/* It may be the explainer's own, whose question the caller then puts back. */
Inquiry *inquiry_about(Explainer *explainer, Question question);
Examination examine_host(Explainer *explainer, const Symptom *symptom);
/* why(), once for each question. NULL if there is no answer, or too many have been asked for. */
const Answer *ask_why(Explainer *explainer, Question question);
/* The record of one of its answers, or NULL. */
const Asked *asked_for(const Explainer *explainer, const Answer *answer);
/* False if the service would have to open it on the text's word. It has then refused. */
bool may_look_at(Explainer *explainer, const char *path);

/* explain-direct.c. What a text names, and no question about a library leads to. */
Findings examine_devices(Explainer *explainer, const Symptom *symptom);
/* The library's path leads nowhere. */
Examination examine_lost_file(Explainer *explainer, const Symptom *symptom);
Consideration consider_copy;
Consideration consider_numbering;
Consideration consider_companion;

/* explain-views.c. The program did not see what a plain one in this shell sees. */
Consideration consider_other_environment;
Consideration consider_linker;

/* explain-hints.c. Makes the hints cover the findings that were folded into theirs, and the first finding's
 * hints all that they can. */
void join_hints(Explainer *explainer);

/* explain-java.c */
/* Offers a copy for Java's own architecture, if there is one. */
Consideration consider_java_copies;
Action java_option(Arena *arena, const char *property, const char *value);
Examination examine_java_path(Explainer *explainer, const Symptom *symptom);
/* Those that hold a file of this name. The walk is bounded. */
Strings directories_below_current(Explainer *explainer, const char *name);

/* explain-guess.c */
Finding guess_cause(Explainer *explainer, const Symptom *symptom, const Examination *examination);
/* From all the symptoms that are kernel events. */
Findings guess_gpu_faults(Explainer *explainer);
bool is_logged_gpu_fault(const Symptom *symptom);
