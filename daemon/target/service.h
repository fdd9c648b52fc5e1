/* Shared by the files of target/ alone. */
#pragma once

#include "target/target.h"

/* The target as systemd would start it next, from the unit's files alone. */
const char *service_as_written(Host *host, const char *name, Environment callers, Target *ret);
/* The process of a running service that says most about it, or 0. */
pid_t service_process(Host *host, const Unit *unit);
