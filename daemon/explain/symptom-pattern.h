/* Matching one form against plain text (plain-text.h) that has a NUL at either end.
 *
 * Letter case, blanks, line breaks and quotation marks do not count, so a message may be wrapped anywhere.
 * In a pattern:
 *
 *     %l  the library that is blamed           %s  a symbol              %c  a CUDA error number
 *     %n  the library that needs it            %v  a symbol's version    %m  an NVML error number
 *     %q  the file of any kind that needs it   %w  any word              %o  an OpenCL error number
 *     %p  the program                          %d  a number              %t  a translated reason
 *     %e  a library's name, perhaps only as a stem ("cublas")            %*  a short stretch of anything
 *     %a  a list of names for one library      %j  a JNI library's name  %r  a search path
 *     %k  the name or the file of a GPU's kernel module                      %.  the end of a sentence
 *
 * A pattern is matched outwards from its anchor: the first run of words, or what follows a "^". Only %l, %n,
 * %p, %w, %j and %k can stand before it. */
#pragma once

#include "explain/symptoms.h"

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
