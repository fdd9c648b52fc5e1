/* A macOS or Windows process that never runs. foreign.c walks the imports; dyld.c and windows.c know where
 * each system looks for a name. As in process.h, we go on after a failure. */
#pragma once

#include "answer/environment.h"
#include "crossos/binary.h"
#include "loader/candidate.h"

/* A path, looked at as a macOS or Windows binary. */
typedef struct ForeignFile {
    const char *path; /* as the disk spells it, where it exists */
    Resolution resolution;
    int error;            /* the errno of resolving or opening it, or 0 */
    const Binary *binary; /* NULL on error */
} ForeignFile;

typedef struct ForeignStep {
    const char *source;
    ForeignFile file;
    Outcome outcome;
    const char *reason; /* for OUTCOME_INVALID and OUTCOME_UNKNOWN: completes "The file ..." */
    const Slice *slice; /* for OUTCOME_FOUND */
} ForeignStep;

typedef struct Module Module;

/* The search for one name on behalf of one module. */
typedef struct ForeignLookup {
    const char *name;
    ImportKind kind;
    const Module *requester; /* NULL for the program, and for a library that no known program opens */
    VEC(ForeignStep) steps;
    Module *module;     /* NULL if none was found */
    const char *unseen; /* why a library that was not found may be there all the same */
    bool undecided;     /* and it may as well be missing */
    Strings missing_procedures;
} ForeignLookup;

typedef VEC(const ForeignLookup *) ForeignLookups;

struct Module {
    ForeignFile file;
    const Slice *slice;
    const ForeignLookup *found_by;
    bool expanded;
};

/* What the processes of one question share. */
typedef struct ForeignDisk {
    Host *host;
    Arena *arena;
    Platform platform;
    bool whole; /* the host's root is that machine's; otherwise only some of its files were copied here */
    Environment environment;
    VEC(ForeignFile) parsed;
    size_t bytes_kept;
    size_t n_paths_tried;
    bool too_large;
} ForeignDisk;

typedef struct ForeignProcess {
    ForeignDisk *disk;
    const char *processor; /* NULL until the first module that has one is loaded */
    const Module *program; /* NULL if it is not known */
    const ForeignLookup *root;
    VEC(Module *) modules;
    ForeignLookups lookups; /* in load order */
} ForeignProcess;

/* Both systems' disks ignore case, so a path that does not exist is tried in any case. */
const char *foreign_spelling(Host *host, const char *path);
ForeignFile foreign_open(ForeignDisk *disk, const char *path);
/* What the process would make of this file. */
ForeignStep foreign_judge(const ForeignProcess *process, ForeignFile file);

/* Starts the program, if there is one, and has it open `name`. A program may also be the name itself. */
ForeignProcess *foreign_run(ForeignDisk *disk, const char *processor, const char *program, const char *name);
const char *module_directory(Arena *arena, const Module *module);
/* The failed step that says most about why the search found nothing, or NULL if all were mere absences. */
const ForeignStep *foreign_blocker(const ForeignLookup *lookup);

/* For the two searches. Adds a step, and returns whether it ends the search. */
bool foreign_try(ForeignProcess *process, ForeignLookup *lookup, const char *source, const char *path);
void dyld_search(ForeignProcess *process, ForeignLookup *lookup);
void windows_search(ForeignProcess *process, ForeignLookup *lookup);

/* The source of a step that Windows takes only if the program asks for it. */
#define SOURCE_BESIDE_DLL "DLL's folder"
