/* The Python, such as a notebook's kernel, on whose behalf we may have been started. */
#pragma once

#include <sys/types.h>

/* Its id, if it started with other loader variables than it has passed on to us. Otherwise 0. */
pid_t python_ancestor(void);
