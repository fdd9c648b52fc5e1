/* The questions that a text raises, each put to the host once. */
#pragma once

#include "explain/symptom.h"
#include "inquiry/inquiry.h"

typedef struct Asked {
    Question question;
    Answer answer;
} Asked;

typedef struct Explainer {
    const Inquiry *inquiry; /* the caller's; with the Python environment that the text names, once it has */
    Arena *arena;
    Symptoms symptoms;
    VEC(const Asked *) asked;
    const Answer *doctors;
    size_t n_searches;
    bool python_bears;     /* on some symptom */
    bool knows_software;   /* a package or a program that the text is about has been examined whole */
    bool is_from_pod;      /* of a node that has no driver for programs of its own */
    Findings last_guesses; /* at vague symptoms, for want of any other finding */
    Answer answer;
} Explainer;

/* What this host says to one symptom. */
typedef struct Examination {
    Findings findings;       /* that would cause it */
    const char *remark;      /* if there are none: why the host shows none. A sentence */
    const Answer *source;    /* of ask_why(), that they come from; or NULL */
    const char *by_variable; /* its path, if it loads here only thanks to the caller's LD_LIBRARY_PATH */
    const char *denial;      /* a sentence, if this host shows the opposite of what the message says */
    bool confirms;           /* the remark says that this host shows it too */
    bool is_covered;         /* by another symptom's finding, so it needs no guess */
    Hints hints;             /* for the guess, in the place of the general advice */
} Examination;

/* NULL if there is no answer, or too many have been asked for. */
const Answer *ask_why(Explainer *explainer, Question question);
const Answer *ask_doctor(Explainer *explainer);
/* The question behind one of ask_why()'s answers. */
Question question_of(const Explainer *explainer, const Answer *answer);

/* The text may give no more than "cuBLAS". NULL if there is no telling which name it meant. */
const char *complete_name(Explainer *explainer, const char *name);
/* Asks with the Python that uses this site-packages from now on. False if there is none. */
bool adopt_python_of(Explainer *explainer, const char *site);
/* Whether the answer has an error or a warning that is no guess. */
bool has_found_fault(const Answer *answer);

/* False if the service would have to open it on the text's word. It has then refused. */
bool may_look_at(Explainer *explainer, const char *path);
/* Not if a broken link is there, or the way to it is closed or unknown. */
bool is_gone(const Explainer *explainer, const char *path);
/* Whether the whole answer is void by now. */
bool is_void(const Explainer *explainer);
