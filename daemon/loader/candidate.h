/* What the loader does with one path that it tries. */
#pragma once

#include "answer/cause.h"
#include "loader/glibc.h"

typedef enum Outcome {
    OUTCOME_FOUND,
    /* The search goes on. */
    OUTCOME_ABSENT,
    OUTCOME_NOT_LISTED, /* the cache has no entry */
    OUTCOME_IGNORED,    /* the loader does not look here for this program */
    OUTCOME_DANGLING,
    OUTCOME_LOOP,
    OUTCOME_DENIED,
    OUTCOME_WRONG_ARCHITECTURE,
    OUTCOME_KERNEL_TOO_OLD,
    /* The load ends here. */
    OUTCOME_UNFIT_FOR_PROCESSOR,
    OUTCOME_INVALID,
    OUTCOME_NOEXEC,
    /* We could not tell. */
    OUTCOME_UNKNOWN,
} Outcome;

typedef struct Candidate {
    Library library;
    Outcome outcome;
    const char *reason; /* for the last four outcomes: completes "The file ..." */
} Candidate;

const char *outcome_name(Outcome outcome);
/* CAUSE_COUNT where the file is not at fault. */
Cause outcome_cause(Outcome outcome);
bool outcome_ends_search(Outcome outcome);

Candidate candidate_judge(Host *host, const Glibc *glibc, Library library);
/* For a file that a search rests on, such as the cache, and that could not be read. */
Candidate candidate_unknown(Host *host, const char *path, int error);
/* True if it stops the program even where a failure is tolerated, as for a preload. */
bool candidate_is_fatal(const Candidate *candidate);
