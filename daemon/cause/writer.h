/* Shared by the describe*.c files alone. */
#pragma once

#include "cause/describe.h"

enum {
    ITEMS_SHOWN_MAX = 3,
};

typedef struct Writer {
    const Diagnosis *diagnosis;
    Host *host;
    Arena *arena;
    Finding finding;
} Writer;

void write_summary(Writer *writer, const char *subject, const char *format, ...) _printf_(3, 4);
void write_evidence(Writer *writer, const char *format, ...) _printf_(2, 3);
/* "LD_LIBRARY_PATH", or "the RUNPATH of libfoo.so". */
const char *source_phrase(Arena *arena, const Step *step);
/* One line for each of the first copies of this kind. */
void write_copies(Writer *writer, CopyKind kind);

void describe_lookup(Writer *writer);
void describe_loaded(Writer *writer);
