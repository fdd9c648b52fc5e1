/* Programs that load plugins, and what they have loaded by then. A plugin may rely on all of that. */
#pragma once

#include "base/macros.h"

typedef struct Embedder {
    const char *title;
    /* All of these are shell patterns. */
    const char *const *plugin_names; /* file names that mark a plugin of this program */
    const char *const *entry_points; /* and exports that do */
    const char *const *libraries;
    const char *const *symbols;
    bool needs_mark;  /* its libraries' and symbols' names alone are not telling enough */
    bool is_program;  /* the symbols are the program's own, so a named program must really have them */
    bool brings_cuda; /* it has loaded the CUDA libraries that it was built with */
} Embedder;

/* Walks the table: NULL past its end. */
const Embedder *embedder_at(size_t index);
