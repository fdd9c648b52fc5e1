/* Asking the question of one world, real or simulated: what is loaded, and the faults on the way.
 *
 * A fault is a bare fact, such as "this search failed". Finding its cause takes more looking around, and is
 * left to diagnosis.h, since a simulated repair only needs to know whether the fault is still there. */
#pragma once

#include "inquiry/inquiry.h"

typedef struct World {
    Host *host;
    Environment environment;
} World;

typedef enum FaultKind {
    FAULT_LOOKUP,
    FAULT_VERSION,
    FAULT_SYMBOL,
    FAULT_EXECUTABLE_STACK,
    FAULT_STATIC_TLS,
    FAULT_STUB,
    FAULT_DRIVER_VERSION,
    FAULT_DRIVER_TOO_OLD,
    FAULT_MIXED_RELEASES,
    FAULT_OTHER_MAJOR,
    FAULT_REPORTED, /* by a check that has named the cause already */
} FaultKind;

typedef enum Stage {
    STAGE_LOAD,    /* the program does not start, or dlopen() fails */
    STAGE_USE,     /* it loads, and goes wrong when it is used */
    STAGE_PRELOAD, /* the loader complains and carries on */
} Stage;

typedef struct Fault {
    FaultKind kind;
    Stage stage;
    Severity severity;
    const char *name;      /* of the library at fault, as it was asked for */
    const Lookup *lookup;  /* that failed, or that found the suspect; NULL for the program itself */
    const Object *suspect; /* the loaded object at fault, if one is */
    const Object *victim;  /* which needs what is missing */
    bool opened_later;     /* by the victim or one above it, with dlopen() */
    Strings versions;      /* the missing ones; for FAULT_SYMBOL, one for each symbol or NULL */
    Strings symbols;
    const Finding *finding; /* FAULT_REPORTED. Those of its hints that can be simulated still have to be */
} Fault;

typedef VEC(Fault) Faults;

typedef struct Attempt {
    Inquiry *inquiry;
    World world;
    Process *process;      /* NULL if the program could not be started */
    const char *privilege; /* why it runs in secure mode, or NULL */
    const Lookup *root;    /* how the question's own name was found */
    Objects prelude_objects;
    Load load; /* of that name; for a program, its start */
    VEC(Load) later_loads;
    Faults faults;
    UncheckedList unchecked;
    const char *gpu_vendor;
    bool undecided; /* something that the verdict rests on could not be read */
} Attempt;

/* With ELF_HEADERS, this only finds the root. */
Attempt *attempt_run(Inquiry *inquiry, World world, ElfDepth depth);

void attempt_add_fault(Attempt *attempt, Fault fault);
void attempt_add_finding(Attempt *attempt, Finding finding, const Object *victim);
void attempt_add_unchecked(Attempt *attempt, const char *what, const char *reason);
/* Turns the loader's failures into faults, one for each library at fault. */
void attempt_add_failures(Attempt *attempt, const Load *load, Fault like);
/* A fault in a loaded object. */
Fault fault_in(const Object *suspect, FaultKind kind, Stage stage, Severity severity);
/* The object's name as it was asked for. */
const char *object_name(const Object *object);
