/* What a glibc ld.so was built with, read from its bytes so that it never has to be run. */
#pragma once

#include "base/span.h"
#include "base/text.h"

typedef struct LdSoFacts {
    const char *banner; /* "ld.so (Debian GLIBC 2.36-9) stable release version 2.36." */
    unsigned minor;     /* the NN of 2.NN */
    Strings default_directories;
    const char *lib; /* what $LIB stands for */
    const char *cache_path;
} LdSoFacts;

/* Whatever is not found stays zero. The strings borrow from `bytes`. */
LdSoFacts ld_so_parse(Arena *arena, Span bytes);

/* As a line of JSON, which a snapshot keeps in the file's place. */
const char *ld_so_to_text(Arena *arena, const LdSoFacts *facts);
/* Takes any text, and leaves out what no file would have given. */
LdSoFacts ld_so_from_text(Arena *arena, const char *text);
