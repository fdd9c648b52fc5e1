/* Another program's JSON or TOML file, which may hold passwords beside the few values that gpulib reads. */
#pragma once

#include "formats/document.h"
#include "host/host.h"

/* Which values are read. A snapshot keeps no others. */
typedef struct SelectedKeys {
    const char *name; /* of the excerpt: other keys need another name */
    DocumentParser *parse;
    /* Each is the way to a value: shell patterns for its keys, with blanks between. Arrays are passed
     * through. */
    const char *const *keys;
} SelectedKeys;

typedef struct SelectedDocument {
    Document document; /* the caller releases it */
    bool is_blank;
    bool mentions_nvidia;
} SelectedDocument;

/* Returns 0, or a negative errno as host_read() does. */
int read_selected_keys(Host *host, const char *path, const SelectedKeys *selection, SelectedDocument *ret);
