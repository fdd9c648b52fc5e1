/* Bounded reading of one file, for the parsers of Mach-O and PE. */
#pragma once

#include "crossos/binary.h"

enum {
    BINARY_NAME_BYTES_MAX = 4096,
    BINARY_IMPORTS_MAX = 4096,
    BINARY_RUN_PATHS_MAX = 1024,
    /* A Java class has the fat magic too, and in the place of this count its version, from 45 up. */
    BINARY_SLICES_MAX = 44,
};

typedef struct BinaryReader {
    Arena *arena;
    Reader *source;
    Binary *binary;
} BinaryReader;

/* Records the first defect, and returns false. */
bool binary_reject(BinaryReader *reader, BinaryDefect defect);
bool binary_holds(const BinaryReader *reader, uint64_t offset, uint64_t size);
/* Counts memory against the limit for one file. False after rejecting it. */
bool binary_charge(BinaryReader *reader, uint64_t size);
/* Exactly these bytes, in the arena. Their data is NULL after rejecting the file. */
Span binary_bytes(BinaryReader *reader, uint64_t offset, uint64_t size);
/* The string at an offset, or NULL if it does not end within the span and BINARY_NAME_BYTES_MAX. */
const char *binary_name(Span span, uint64_t offset);
void slice_sort_exports(Slice *slice);

/* Each leaves the platform unset if the file, which starts with `head`, has another format. */
void read_mach_o(BinaryReader *reader, Span head);
void read_pe(BinaryReader *reader, Span head);
