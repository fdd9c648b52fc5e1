#pragma once

#include "base/redact.h"

/* Of this user, of the one behind sudo, and of this host. */
PrivateNames private_names(Arena *arena);
