/* One question, and the facts about the host that every stage of answering it shares. */
#pragma once

#include "answer/answer.h"
#include "answer/environment.h"
#include "health/fitness.h"
#include "index/environment-modules.h"
#include "index/index.h"
#include "index/python-packages.h"
#include "loader/process.h"
#include "target/target.h"

/* A library that is opened before the one that is asked about. */
typedef struct Prelude {
    const char *path;
    bool global;
} Prelude;

typedef VEC(Prelude) Preludes;

typedef struct Question {
    const char *name;                 /* a library's name, or a path */
    const char *program;              /* that opens it; NULL for a plain one */
    const Architecture *architecture; /* NULL for the program's, or the native one */
    Environment environment;
    Strings extra_directories;
    Strings likely_directories; /* in which a copy is sought, for this question alone */
    Strings loaded;             /* the paths of libraries that the process has mapped already */
    bool is_observed;   /* `loaded` is all that a real process had, so nothing is to be imagined beside it */
    const char *opener; /* the one of them whose code calls dlopen(); NULL for the program */
    const char *root;   /* the image or sysroot that the host stands for, as it is named outside; or NULL */
    const Target *target;            /* the process or unit that is asked about, or NULL */
    Environment callers_environment; /* beside a target's */
    bool for_nobody;                 /* no user's access to devices is judged */
    bool unattended;                 /* the live index asks: for nobody, and no repair is sought */
    bool loading_only;               /* the kernel's side and an API loader's vendors are left out */
    bool path_only;                  /* and so is all that the library needs */
                                     /* As a Python package sees it. */
    pid_t python_pid;                /* of an ancestor of the caller, or 0 */

    const Package *package;   /* that the library is part of, or NULL */
    const Package *framework; /* whose libraries are the preludes, or NULL */
    Preludes preludes;
    bool finds_wheels;
    Strings suppliers;   /* libraries that may have been opened with RTLD_GLOBAL */
    Strings last_resort; /* directories that are tried when the loader finds nothing */
} Question;

/* Why a question has no answer. */
typedef enum Obstacle {
    OBSTACLE_NONE,
    OBSTACLE_BAD_PROGRAM,
    OBSTACLE_TOO_MANY_OBJECTS,
} Obstacle;

typedef struct Inquiry {
    Host *host;
    Arena *arena;
    Question question;
    const Architecture *native; /* of the examined system */
    bool reads_gpu_code;        /* of the file asked about; too slow for a survey of the host */
    Obstacle obstacle;
    const char *obstacle_detail;
    Strings loaded_by_path; /* of question.loaded, those that no repair of the search would change */

    /* Read when first asked for, through the functions below. A sound library needs few of them. */
    const Glibc *plain_glibc;
    const Index *index;
    const Machine *machine;
    const Gpus *gpus;
    const EnvironmentModules *modules;
    const struct Listing *listing;        /* list.c's */
    VEC(const struct Checkup *) checkups; /* hardware-use.c's */
    struct GpuCodes *gpu_codes;           /* gpu-code.c's */
                                          /* python-view.h */
    const Python *python;
    const Packages *packages;
    Packages gpu_packages;      /* that doctor has examined */
    unsigned python_severities; /* a bit for each that a finding about them has */
    bool python_is_named;       /* by the program */
    bool python_sought;
    bool python_mattered;
    bool preludes_are_sound; /* so their symbols need no second look */
} Inquiry;

Inquiry inquiry_begin(Host *host, Question question);
/* For the service, which opens no path because a client named it. Judges by the text alone, and refuses all
 * but the directories in `indexed`. */
void inquiry_refuse_named_paths(Inquiry *inquiry, Strings indexed);
const Architecture *inquiry_architecture(const Inquiry *inquiry);
/* Whether the examined system can run such a program. */
bool inquiry_can_run(const Inquiry *inquiry, const Architecture *architecture);
/* The loader of a plain program. */
const Glibc *inquiry_glibc(Inquiry *inquiry);
/* The native one, whose ldconfig writes the cache for every architecture. */
const Glibc *inquiry_ldconfig_glibc(Inquiry *inquiry);
const Index *inquiry_index(Inquiry *inquiry);
const Machine *inquiry_machine(Inquiry *inquiry);
const Gpus *inquiry_gpus(Inquiry *inquiry);
EnvironmentModules inquiry_modules(Inquiry *inquiry);
