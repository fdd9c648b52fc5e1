/* A macOS or Windows binary, as far as finding its libraries goes. Mach-O and PE are read into one shape.
 * Only headers and linking tables are read, and nothing is mapped. */
#pragma once

#include "base/reader.h"
#include "base/span.h"
#include "base/text.h"

typedef enum Platform {
    PLATFORM_NONE,
    PLATFORM_MACOS,
    PLATFORM_WINDOWS,
} Platform;

typedef enum ImportKind {
    IMPORT_NEEDED,
    IMPORT_WEAK,    /* may be absent */
    IMPORT_DELAYED, /* loaded by the first call into it */
} ImportKind;

typedef struct Import {
    const char *name;
    ImportKind kind;
    Strings procedures; /* PE: those that it asks for by name */
} Import;

typedef enum SliceKind {
    SLICE_OTHER, /* such as an object file */
    SLICE_LIBRARY,
    SLICE_PROGRAM,
} SliceKind;

/* The code for one processor. Only a fat Mach-O file has more than one. */
typedef struct Slice {
    const char *processor; /* NULL for a .NET assembly that runs on any */
    SliceKind kind;
    VEC(Import) imports;

    const char *install_name;
    Strings run_paths;
    unsigned sdk_major; /* 0 if it does not say */
    bool is_signed;

    Strings exports; /* PE: sorted by strcmp() */
    bool exports_known;
} Slice;

typedef enum BinaryDefect {
    BINARY_SOUND,
    BINARY_CUT_SHORT,
    BINARY_DAMAGED,
    BINARY_OVERSIZED, /* beyond our limits, which says nothing against the file */
} BinaryDefect;

typedef struct Binary {
    Platform platform;   /* PLATFORM_NONE for a file of any other format */
    BinaryDefect defect; /* if set, the slices may tell their processors, and no more */
    VEC(Slice) slices;   /* at least one, in a sound file of a platform */
    uint64_t size;
    size_t bytes_kept;
} Binary;

/* Always returns a file. What is wrong with it is a result, in `defect`. */
const Binary *binary_parse(Arena *arena, Reader *file);

const char *platform_name(Platform platform);
/* "x86_64 and arm64" */
const char *binary_processors(Arena *arena, const Binary *binary);
/* "a macOS library for x86_64 and arm64" */
const char *binary_title(Arena *arena, const Binary *binary);
bool slice_exports(const Slice *slice, const char *procedure);
