/* The text files that describe a Python environment and its packages. */
#pragma once

#include "base/text.h"

/* Lower case, with one dash for each run of "-", "_" and ".". */
const char *package_normal_name(Arena *arena, const char *name);

typedef struct RecordedFile {
    const char *path;
    uint64_t size; /* 0 if it is not given */
} RecordedFile;

typedef VEC(RecordedFile) RecordedFiles;

/* The shared objects among the files of a RECORD. */
RecordedFiles record_parse(Arena *arena, const char *text);

typedef struct Requirement {
    const char *name;
    const char *pinned; /* the version after "==", or NULL */
} Requirement;

typedef VEC(Requirement) Requirements;

/* The Requires-Dist of a METADATA file that hold without any extra. */
Requirements requirements_parse(Arena *arena, const char *text);
/* The others. */
Requirements extras_parse(Arena *arena, const char *text);

/* The values of one field in the head of a METADATA file, such as Provides-Extra. */
Strings metadata_values(Arena *arena, const char *text, const char *field);

typedef struct PathEntry {
    const char *path;
    bool is_site; /* its own .pth files count too */
} PathEntry;

typedef VEC(PathEntry) PathEntries;

/* The directories that a .pth file adds to sys.path. */
PathEntries pth_parse(Arena *arena, const char *text);
/* The same entries, without the code around them. A filter for host/text-excerpt.h. */
const char *abridge_pth(Arena *arena, const char *text, const void *data);

/* The strings of one list in a record of conda-meta, with their escapes left in. The text may end early. A
 * JSON parser would spend most of a question's time on the checksums beside it. */
Strings conda_record_list(Arena *arena, const char *text, const char *key);

/* From a line such as `key = value` or `key: type = 'value'`, in pyvenv.cfg or in Python. NULL for None. */
const char *assigned_value(Arena *arena, const char *text, const char *key);
