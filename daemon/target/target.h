/* Another point of view than the caller's: a running process, or a systemd service. */
#pragma once

#include "answer/answer.h"
#include "host/mounts.h"
#include "target/unit.h"

typedef struct Target {
    const char *title;         /* "process 4711", "ollama.service" */
    pid_t pid;                 /* 0 if it is not running, or closed to us */
    int64_t started;           /* nanoseconds since 1970 */
    const Unit *unit;          /* that starts it, or NULL */
    const char *desktop_entry; /* the file that it was started from, or NULL */
    Strings route;             /* sentences on the way from what was named to this process */
    bool only_launches;        /* a sandbox or a container, whose program is out of our sight */
    bool has_terminal;
    bool is_notebook;
    const char *kernelspec; /* that starts it, or NULL */

    const char *root; /* as we name it */
    bool foreign;     /* that is not our own root */
    const MountTable *mounts;
    Identity identity; /* its first group is the main one */
    const struct Confinement *confinement;
    const char *directory;
    const char *program;
    Strings old_run_path; /* of a program whose file was deleted or replaced */
    Environment environment;
    bool environment_is_lost; /* it has written over it, so that is only what is left */
    Strings loaded;           /* the libraries that it has mapped, and that are still there */
    Strings replaced;         /* those that are gone, or have given way to another file */
    UncheckedList unchecked;
} Target;

/* These read through a host of our own root, and return NULL or a phrase that says what is in the way. */
const char *target_of_process(Host *host, pid_t pid, Target *ret);
const char *target_of_container(Host *host, const char *name, Environment callers, Target *ret);
const char *target_of_unit(Host *host, const char *name, Environment callers, Target *ret);

/* The caller's Python ancestor: the caller's variables, but for those that its loader read at its start. */
const char *target_of_python(Host *host, pid_t pid, Environment callers, Target *ret);

/* Of this process, which in a private instance is the caller's. The unit is the system service that it is a
 * part of, or NULL. */
const Unit *own_unit(Host *host);
const struct Confinement *own_confinement(Host *host);

/* Makes a host see and judge as the target does. `own` is the one that the target was read through. */
void target_adjust_host(const Target *target, const Host *own, HostOptions *options);
