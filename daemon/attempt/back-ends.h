/* The back ends that a program opens from near itself. It tries them all, and one that works is enough. */
#pragma once

#include "attempt/fault.h"
#include "catalog/back-ends.h"

typedef struct BackEnd {
    const char *path;
    const BackEndKind *kind;
    const Attempt *attempt; /* of the program's opening it; for the caller to make */
} BackEnd;

typedef struct BackEnds {
    const BackEndUser *user; /* NULL if the program has none to look for, or the host no GPU */
    Card gpu;                /* the one that matters most */
    const char *directory;   /* where they belong */
    VEC(BackEnd) suitable;   /* for a GPU here */
    Strings others;          /* the titles of the APIs of the rest */
    const char *kept_out_by; /* a variable that excludes a suitable one, or NULL */
} BackEnds;

/* Of a program that was read. NULL if it looks for none. */
const BackEndUser *back_end_user_of(const Library *program);
/* For an attempt whose program has started. */
BackEnds find_back_ends(const Attempt *attempt);
/* The attempt gains what the best of them met, or the fault that there is none. */
void judge_back_ends(Attempt *attempt, const BackEnds *back_ends);
