/* Matching one form against plain text (plain-text.h) that has a NUL at either end, and what the text around
 * a match adds to its symptom. */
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

static inline bool is_filler(char c) {
    return c == ' ' || c == '\n' || c == '\'';
}

static inline bool is_letter_or_digit(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || (c & 0x80);
}

static inline char lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

const char *pattern_anchor(const char *pattern);

/* These fill in the symptom's fields, also when they fail. They return the far end of the match, or NULL. */
const char *match_forward(Arena *arena, const char *pattern, const char *at, Symptom *symptom);
/* The first `length` bytes of the pattern, against what ends just before `at`. */
const char *match_backward(Arena *arena, const char *pattern, size_t length, const char *at,
                           Symptom *symptom);

/* Makes it the symptom of that error. False if the error is none. */
bool symptom_set_error(Symptom *symptom, const ErrorTable *table, const ErrorCode *error);

/* All that tells one symptom from another. False if it turns out to be none. */
bool symptom_complete(Arena *arena, Match *match, Symptom *symptom);
/* The rest, which is not worth finding for a repeat. */
void symptom_annotate(Arena *arena, const Match *match, Symptom *symptom);
/* Whether healthy programs print it too. */
bool symptom_is_noise(const Match *match, const Symptom *symptom);
