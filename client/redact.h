/* Leaving out of a text what tells who and where its author is. */
#pragma once

#include "base/text.h"

typedef struct PrivateName {
    const char *name;
    const char *stand_in;
} PrivateName;

typedef VEC(PrivateName) PrivateNames;

/* Of this user, of the one behind sudo, and of this host. */
PrivateNames private_names(Arena *arena);
/* Also takes out anybody's name below /home, and UUIDs. Paths of the system stay as they are, so that root's
 * commands still work. */
const char *redact(Arena *arena, PrivateNames names, const char *text);
