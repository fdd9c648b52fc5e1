/* A modulefile in Tcl or Lua, read as text. It is never run, so only plain assignments are followed, every
 * branch counts as taken, and a path that rests on anything else is left out. */
#pragma once

#include "answer/environment.h"
#include "base/text.h"

typedef struct Modulefile {
    Strings prepended; /* to LD_LIBRARY_PATH, the frontmost first */
    Strings appended;
    Strings module_paths;  /* that it opens up, as a compiler's module does in a hierarchy */
    Strings prerequisites; /* which have to be loaded first */
} Modulefile;

/* `name` is such as cuda/12.2. */
Modulefile modulefile_parse(Arena *arena, const char *text, bool is_lua, const char *name,
                            Environment environment);
