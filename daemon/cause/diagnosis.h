/* A fault with its root cause: the one thing that has to change, and the copies that a repair could use. */
#pragma once

#include "answer/finding.h"
#include "attempt/copies.h"

enum {
    ITEMS_SHOWN_MAX = 3,
};

typedef struct Diagnosis {
    const Attempt *attempt;
    Fault fault; /* with its suspect named, where that took looking around */
    Cause cause;
    const char *name;    /* the bare name of the library at fault */
    const Step *blocker; /* the broken link, bad file or wrong copy that is in the way, or NULL */
    Copies copies;
    Copies good;
    const char *supplier; /* a library that has the missing symbols, and that nothing loads */
} Diagnosis;

static inline Arena *diagnosis_arena(const Diagnosis *diagnosis) {
    return diagnosis->attempt->inquiry->arena;
}

/* Sets the name and the copies, from the fault. */
void diagnosis_gather_copies(Diagnosis *diagnosis);
/* The first copy of this kind, or NULL. */
const Copy *diagnosis_copy(const Diagnosis *diagnosis, CopyKind kind);

/* What the rule of a cause has at hand. It sets the summary, and adds evidence. Where no other copy of the
 * library is the cure, it may add the hint that is: see rule_hints(). */
typedef struct Writer {
    const Diagnosis *diagnosis;
    Host *host;
    Arena *arena;
    Finding finding;
} Writer;

/* A subject, a format and its arguments; and a format and its arguments. */
#define write_summary(writer, ...) finding_set_summary((writer)->arena, &(writer)->finding, __VA_ARGS__)
#define write_evidence(writer, ...) finding_add_evidence((writer)->arena, &(writer)->finding, __VA_ARGS__)
/* One line for each of the first copies of this kind. */
void write_copies(Writer *writer, CopyKind kind);
/* "LD_LIBRARY_PATH", or "the RUNPATH of libfoo.so". */
const char *source_phrase(Arena *arena, const Step *step);

/* The rules that the table of causes names. */
#define CAUSE(name, code, area, blocks, traits, rule, advice) void rule(Writer *writer);
#include "answer/causes.def"
#undef CAUSE
