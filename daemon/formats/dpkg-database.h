/* dpkg's files "status", "updates/NNNN" and "diversions". See deb822(5), dpkg(1) and dpkg-divert(1). */
#pragma once

#include "formats/system-package.h"

/* A stanza without a name or a known state is passed over. Nothing of the text is borrowed. */
SystemPackages dpkg_status_parse(Arena *arena, const char *text);
/* Of one of apt's lists, which starts each stanza with its name: those that match one of the patterns. */
SystemPackages apt_list_parse(Arena *arena, const char *text, const char *const *patterns);
/* The same stanzas, with only the fields that those two read. Without patterns, all stanzas. */
const char *dpkg_stanzas_abridge(Arena *arena, const char *text, const char *const *patterns);
/* The packages that a field such as Depends names, without versions and architectures. */
Strings dpkg_relation_names(Arena *arena, const char *field);

/* What any other package has at `path` is put at `destination`. */
typedef struct Diversion {
    const char *path;
    const char *destination;
    const char *package; /* whose own file stays at the path; NULL if the administrator has made it */
} Diversion;

typedef VEC(Diversion) Diversions;

Diversions dpkg_diversions_parse(Arena *arena, const char *text);
