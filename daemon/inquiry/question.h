/* What is asked, and from whose point of view. It never changes: a variant is a copy. */
#pragma once

#include "answer/apis.h"
#include "formats/architecture.h"
#include "index/python-packages.h"
#include "target/target.h"

/* A library that an import opens before the one that is asked about. */
typedef struct EarlyLoad {
    const char *path;
    bool global; /* with RTLD_GLOBAL */
} EarlyLoad;
typedef VEC(EarlyLoad) EarlyLoads;

typedef struct Question {
    const char *name;                 /* a library's name, or a path */
    const char *program;              /* that opens it; NULL for a plain one */
    const Architecture *architecture; /* NULL for the program's, or the native one */
    Environment environment;
    Strings extra_directories;
    Strings likely_directories; /* in which a copy is sought, for this question alone */
    Api api; /* that was asked for by its name, and so is wanted; `name` is then its loader */
    const struct Expectations *expectations; /* to which doctor holds the host; optional */

    /* Whose point of view, if it is not the caller's. */
    const char *root;             /* the image or sysroot that the host stands for, as it is named outside */
    const struct Image *image;    /* that the root is read from; NULL for a directory */
    const struct Inquiry *runner; /* beside a root: of this host, which is held to the root's needs */
    const Target *target;         /* a process or a unit */
    Host *callers_host;           /* beside a target's */
    Environment callers_environment; /* likewise */
    bool for_nobody;                 /* no user's access to devices is judged */

    /* What a real process is known to have done. */
    Strings loaded;      /* the paths of libraries that it has mapped already */
    bool is_observed;    /* `loaded` is all that it had, so nothing is to be imagined beside it */
    const char *opener;  /* the one of them whose code calls dlopen(); NULL for the program */
    bool ended_abruptly; /* as a call that cannot be bound would end it */

    /* How far to go. */
    bool is_survey;      /* one of doctor's many */
    bool unattended;     /* the live index asks: for nobody, and no repair is sought */
    bool reads_gpu_code; /* of the file that is asked about; too slow for a survey */
    bool loading_only;   /* the kernel's side and an API loader's vendors are left out */
    bool path_only;      /* and so is all that the library needs */

    /* As a Python package sees it. */
    pid_t python_pid;         /* of an ancestor of the caller, or 0 */
    const Python *python;     /* NULL for the environment that the caller would get */
    bool python_is_named;     /* by the program */
    const Package *package;   /* that the library is part of, or NULL */
    const Package *framework; /* whose libraries are the early loads, or NULL */
    EarlyLoads early_loads;
    bool early_loads_bind; /* that is known, so their symbols need no second look */
    bool finds_wheels;
    Strings suppliers;   /* libraries that may have been opened with RTLD_GLOBAL */
    Strings last_resort; /* directories that are tried when the loader finds nothing */
} Question;
