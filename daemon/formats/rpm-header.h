/* The header in which RPM's database describes one installed package. */
#pragma once

#include "base/reader.h"
#include "base/string-set.h"
#include "base/text.h"

typedef struct RpmFile {
    const char *path;
    bool is_ghost; /* the package owns the path, and ships nothing for it */
} RpmFile;

typedef struct RpmHeader {
    const char *name;
    const char *version;      /* [EPOCH:]VERSION-RELEASE */
    const char *architecture; /* empty for a signing key */
    VEC(RpmFile) files;       /* those that were asked for, if they were installed */
    int64_t installed;        /* in seconds since 1970 */
} RpmHeader;

typedef VEC(RpmHeader) RpmHeaders;

/* The files that are wanted, by their base names. */
typedef struct RpmFileFilter {
    StringMap names;
    const char *part; /* and all that hold this; optional */
} RpmFileFilter;

/* Reads only the parts that it needs: most of a header is its change log. False if the header is damaged. */
bool rpm_header_parse(Arena *arena, Reader *reader, const RpmFileFilter *wanted, RpmHeader *ret);
