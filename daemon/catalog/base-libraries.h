/* The libraries that a program from elsewhere expects of the system. */
#pragma once

/* Sonames. The last is NULL. */
extern const char *const base_libraries[];
