/* A file of the Container Device Interface, read as the library that all runtimes use reads it. */
#pragma once

#include "base/span.h"
#include "base/text.h"

/* The newest version of the format that we know. Of a later one, the fields are not judged. */
#define CDI_NEWEST_VERSION "1.1.0"

typedef struct CdiNode {
    const char *path; /* on the host */
    const char *type; /* "c", "b", "u" or "p"; NULL if the runtime is to look */
    int64_t major;    /* 0 if the runtime is to look */
    int64_t minor;
} CdiNode;

/* What a container's start takes from the host. All paths are absolute. */
typedef struct CdiEdits {
    VEC(CdiNode) nodes;
    Strings mounts;
    Strings hooks; /* the programs */
} CdiEdits;

typedef struct CdiDevice {
    const char *name; /* with its kind, as in "nvidia.com/gpu=0" */
    CdiEdits edits;
} CdiDevice;

/* With a flaw, it still holds what could be made out. */
typedef struct CdiSpec {
    const char *version; /* or NULL */
    const char *kind;    /* such as "nvidia.com/gpu", or NULL */
    CdiEdits edits;      /* for all of its devices */
    VEC(CdiDevice) devices;
    const char *flaw;      /* why runtimes ignore the whole file, or NULL */
    const char *unchecked; /* why we could not read it, or NULL */
} CdiSpec;

CdiSpec cdi_parse(Arena *arena, Span bytes);
bool cdi_is_newer_than_known(const CdiSpec *spec);
