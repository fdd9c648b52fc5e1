/* The kernel.json by which Jupyter starts a Python. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

/* The one that names this interpreter, or NULL. */
const char *kernelspec_of(Host *host, Environment environment, const char *interpreter);
/* Its text with these variables in "env", or NULL. A NULL value makes one empty. */
const char *kernelspec_with(Host *host, const char *path, Environment variables);

/* The variables that it sets. `path` may be NULL. */
Environment kernelspec_variables(Host *host, const char *path);
