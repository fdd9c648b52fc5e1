/* The running processes, and the way from one that only starts a sandbox to the program inside. */
#pragma once

#include "host/host.h"

typedef struct RunningProcess {
    pid_t pid;
    pid_t parent;
    const char *name; /* its first 15 bytes */
    int64_t started;  /* nanoseconds since 1970 */
} RunningProcess;

/* It reads through a host of its own, since what it passes over is no blind spot of the question. */
typedef struct ProcessTable {
    Host *host;
    VEC(RunningProcess) all; /* oldest first; none has ended */
} ProcessTable;

/* Returns 0 or a negative errno. */
int process_table_read(Host *own, ProcessTable *ret);
void process_table_done(ProcessTable *table);

/* These return NULL if there is none. */
const RunningProcess *process_with_id(const ProcessTable *table, pid_t pid);
const RunningProcess *first_child(const ProcessTable *table, const RunningProcess *parent);
/* A file of its directory in /proc. */
const char *process_file(const ProcessTable *table, const RunningProcess *process, const char *name);

/* Whether the program at this path starts a sandbox or a container, and is not itself what runs in it. */
bool is_launcher(const char *program);
/* Whether a process of this name is such a one, and has the sandbox's first process as its child. */
bool is_parent_launcher(const char *name);
/* That, or an init that only reaps children. */
bool only_hands_on(const char *name);
/* Follows launchers, inits and start scripts down from `first`, which is the result if it is none of them. */
const RunningProcess *program_behind(const ProcessTable *table, const RunningProcess *first);
