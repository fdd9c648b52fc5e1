/* A macOS or Windows process that never runs: where each system looks for a name, and the walk over the
 * imports. As in loader/process.h, we go on after a failure. */
#pragma once

#include "answer/environment.h"
#include "crossos/binary.h"
#include "loader/candidate.h"

/* A path, looked at as a macOS or Windows binary. */
typedef struct CrossFile {
    const char *path; /* as the disk spells it, where it exists */
    Resolution resolution;
    int error;            /* the errno of resolving or opening it, or 0 */
    const Binary *binary; /* NULL on error */
} CrossFile;

typedef struct CrossStep {
    const char *source;
    CrossFile file;
    Outcome outcome;
    const char *reason; /* for OUTCOME_INVALID and OUTCOME_UNKNOWN: completes "The file ..." */
    const Slice *slice; /* for OUTCOME_FOUND */
} CrossStep;

typedef struct CrossObject CrossObject;

/* The search for one name on behalf of one object. */
typedef struct CrossLookup {
    const char *name;
    ImportKind kind;
    const CrossObject *requester; /* NULL for the program, and for a library that no known program opens */
    VEC(CrossStep) steps;
    CrossObject *object; /* NULL if none was found */
    const char *unseen;  /* why a library that was not found may be there all the same */
    bool undecided;      /* and it may as well be missing */
    Strings missing_procedures;
} CrossLookup;

typedef VEC(const CrossLookup *) CrossLookups;

struct CrossObject {
    CrossFile file;
    const Slice *slice;
    const CrossLookup *found_by;
    bool expanded;
};

/* What the processes of one question share. */
typedef struct CrossDisk {
    Host *host;
    Arena *arena;
    Platform platform;
    bool whole; /* the host's root is that machine's; otherwise only some of its files were copied here */
    Environment environment;
    VEC(CrossFile) parsed;
    size_t bytes_kept;
    size_t n_paths_tried;
    bool too_large;
} CrossDisk;

typedef struct CrossProcess {
    CrossDisk *disk;
    const char *processor;      /* NULL until the first object that has one is loaded */
    const CrossObject *program; /* NULL if it is not known */
    const CrossLookup *root;
    VEC(CrossObject *) objects;
    CrossLookups lookups; /* in load order */
} CrossProcess;

/* Both systems' disks ignore case, so a path that does not exist is tried in any case. */
const char *cross_spelling(Host *host, const char *path);
CrossFile cross_open(CrossDisk *disk, const char *path);
/* What the process would make of this file. */
CrossStep cross_judge(const CrossProcess *process, CrossFile file);

/* Starts the program, if there is one, and has it open `name`. A program may also be the name itself. */
CrossProcess *cross_run(CrossDisk *disk, const char *processor, const char *program, const char *name);
const char *cross_object_directory(Arena *arena, const CrossObject *object);
/* The failed step that says most about why the search found nothing, or NULL if all were mere absences. */
const CrossStep *cross_blocker(const CrossLookup *lookup);
/* False where the library may well be there, out of our sight. */
bool cross_has_failed(const CrossLookup *lookup);

/* The source of a step that Windows takes only if the program asks for it. */
#define SOURCE_BESIDE_DLL "DLL's folder"
