/* A local thing on the machine of a snapshot: what a name means here, the question that stands for it there,
 * and what the answer has to add. */
#pragma once

#include "ask/luggage.h"

typedef struct Visit {
    const Inquiry *here;  /* with the name and the variables as they were given */
    const char *name;     /* as the other machine is asked; NULL for an image */
    const char *reading;  /* completes "Taken as ...", where that machine's answer would not tell */
    const char *program;  /* that opens it, or NULL */
    const char *root;     /* a local image or directory, or NULL */
    Strings files;        /* that travel */
    const Python *python; /* that travels, as it is here; or NULL */
    bool is_environment;  /* the name is that one's */
    Strings loose_sites;  /* that travel, and that this Python has only through this shell */

    bool is_hopeful; /* see luggage_new() */
    Luggage *luggage;
} Visit;

/* `question` is the caller's own. Returns NULL, or why it means nothing here. */
const char *visit_find(Host *here, Question question, Visit *ret);

/* Whether nothing travels, so that the snapshot can answer by itself. */
bool visit_is_empty(const Visit *visit);

/* Returns whether there is luggage, which an image has not. If so, turns the options and the question of the
 * snapshot's machine into those for the thing on it. `there` is a host of those options. */
bool visit_arrive(Visit *visit, Host *there, HostOptions *options, Question *question);
/* The variant that has the travelling Python. */
const Inquiry *visit_inquiry(const Visit *visit, const Inquiry *there);

/* Whether the interpreter of a travelling Python fails by itself. Its answer is then the whole one. */
bool visit_cannot_start_python(const Visit *visit, const Inquiry *there, Answer *ret);
/* Whether the answer misses a library that a hopeful guess may have hidden. */
bool visit_was_too_hopeful(const Visit *visit, const Answer *answer);
/* Gives doctor's answer about an image a verdict. */
void visit_judge_image(const Visit *visit, Answer *answer);
/* Makes the lack of its GPU an error, which for `why` on the machine itself is a note. */
void visit_judge_thing(const Visit *visit, const Inquiry *there, Answer *answer);
/* Adds what travelled, and what did not and is missed. */
void visit_describe(const Visit *visit, const Inquiry *there, Answer *answer);
/* In the place of answer_finish(), for an answer with a verdict. */
void visit_finish(const Visit *visit, const Inquiry *there, Answer *answer);
