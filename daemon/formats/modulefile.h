/* A modulefile in Tcl or Lua, read as text. It is never run, so only plain assignments are followed, every
 * branch counts as taken, and a path that rests on anything else is left out. */
#pragma once

#include "answer/environment.h"
#include "base/text.h"

#define TCL_MARK "#%Module"

typedef struct Modulefile {
    Strings prepended; /* to LD_LIBRARY_PATH, the frontmost first */
    Strings appended;
    Strings module_paths;  /* that it opens up, as a compiler's module does in a hierarchy */
    Strings prerequisites; /* which have to be loaded first */
    Strings conflicts;
    Strings prefixes;      /* that a variable such as CUDA_HOME names */
    bool has_unknown_path; /* on LD_LIBRARY_PATH */
} Modulefile;

/* `name` is such as cuda/12.2. The path tells the language. */
Modulefile modulefile_parse(Arena *arena, const char *text, const char *path, const char *name,
                            Environment environment);
/* The lines on which the result of that may rest. A filter for host/text-excerpt.h, whose data is the path.
 */
const char *abridge_modulefile(Arena *arena, const char *text, const void *path);
