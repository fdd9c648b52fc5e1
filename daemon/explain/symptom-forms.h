/* The forms in which programs say that a library or a GPU has failed them.
 *
 * In a pattern, letter case, blanks, line breaks and quotation marks do not count, so a message may be
 * wrapped anywhere. Its fields are:
 *
 *     %l  the library that is blamed           %s  a symbol              %c  a CUDA error number
 *     %n  the library that needs it            %v  a symbol's version    %m  an NVML error number
 *     %q  the file of any kind that needs it   %w  any word              %o  an OpenCL error number
 *     %p  the program                          %d  a number              %t  a reason not in ASCII
 *     %e  a library's name, perhaps only as a stem ("cublas")            %*  a short stretch of anything
 *     %a  a list of names for one library      %j  a JNI library's name  %r  a search path
 *     %k  the name or the file of a GPU's kernel module                      %.  the end of a sentence
 *
 * A pattern is matched outwards from its anchor: the first run of words, or what follows a "^". Only %l, %n,
 * %p, %w, %j and %k can stand before it. */
#pragma once

#include "explain/symptom.h"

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
    SymptomKind kind; /* none if the pattern's error number or the role decides */
    const char *pattern;
    const char *api;
    const char *library; /* that it blames without naming it */
    Platform platform;
    unsigned program_bits;
    FormRole role;
    const struct BuildStep *step;  /* for the forms of toolchain-forms.c */
    const struct Request *request; /* for those of runtime-forms.c */
    bool names_no_vendor;          /* so `api` is only the likeliest */
    const char *speaker;           /* the one program or package that prints it, as mention-words.c has it */
} Form;

/* Walks the table: NULL past its end. Of the forms that match at one anchor, the first counts. */
const Form *form_at(size_t index);

/* Patterns for what may stand before a blamed library's name, and tells who wanted it. NULL-terminated. */
extern const char *const form_leads[];
