/* From a container's name to its first process, by /proc and the state files of the engines. Nothing is run.
 */
#pragma once

#include "answer/environment.h"
#include "target/processes.h"

typedef struct FoundContainer {
    const char *title; /* "the Docker container web" */
    const RunningProcess *first;
} FoundContainer;

/* `name` may also be an id, or the start of one. It is only compared, and never made part of a path. Returns
 * NULL, or sentences that say what is in the way. */
const char *find_container(const ProcessTable *table, const char *name, Environment callers,
                           FoundContainer *ret);
