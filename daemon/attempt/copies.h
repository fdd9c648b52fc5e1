/* The other files on the host that go by a library's name, and whether each would do. */
#pragma once

#include "attempt/fault.h"
#include "health/fitness.h"

typedef enum CopyKind {
    COPY_GOOD,
    COPY_STAND_IN, /* a vendor's library that implements the same API under its own name */
    COPY_EXPOSED,  /* it would do, but any user could have put it there */
    COPY_LACKING,  /* it has the same fault as the copy that is in use */
    COPY_STUB,
    COPY_OTHER_DRIVER,
    COPY_OTHER_MAJOR,
    COPY_UNLOADABLE, /* see its outcome */
} CopyKind;

/* Why we looked in a directory, the most telling first. */
typedef enum Place {
    PLACE_SEARCHED,   /* the loader looks here */
    PLACE_CONFIGURED, /* ld.so.conf lists it */
    PLACE_IGNORED,    /* a search path lists it, and the loader passes it over */
    PLACE_BESIDE,     /* near a searched directory, or near the object that needs it */
    PLACE_PREFIX,
    PLACE_MODULE, /* an environment module would put it on LD_LIBRARY_PATH */
    PLACE_INDEX,
} Place;

typedef struct Copy {
    Candidate candidate;
    CopyKind kind;
    const char *directory;
    Place place;
    const Step *step;    /* the search step that led us to this directory, if one did */
    bool exact;          /* it has the very name that was asked for, so it needs no link */
    bool outruns_driver; /* it is of a newer CUDA than the driver runs */
    Fitness fitness;
    const char *version;
    size_t order;
} Copy;

typedef VEC(Copy) Copies;

/* The best first. `name` is a bare name, and `lookup` the search that was made for it, if any. */
Copies find_copies(const Attempt *attempt, const Fault *fault, const char *name, const Lookup *lookup);
/* Each file once, however many links its directory has to it. */
Copies copies_of_kind(Arena *arena, Copies copies, CopyKind kind);
/* Whether the file has the versions or symbols that the fault is about. */
bool cures_binding(const Fault *fault, const ElfFile *elf);
/* The directory above the copy that lies beside a vanished one, as cuda-12.2 lies beside cuda-12.1; or NULL.
 */
const Node *successor_of(const Node *vanished, const Copy *copy);
