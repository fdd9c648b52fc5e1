/* Shared by the target-hints*.c files alone. */
#pragma once

#include "repair/adapt.h"

/* A hint's actions, parted into the changes to files and the environment that the others give. */
typedef struct Change {
    Actions files;
    Environment variables; /* a NULL value unsets one */
} Change;

/* `home` takes the place of HOME_PLACEHOLDER, here and below. */
Change change_of(const Inquiry *inquiry, Actions actions, const char *home);
bool fits_on_a_line(Environment variables);
const char *describe_variables(Arena *arena, Environment variables);

/* Each rewrites a hint that changes variables. The result has no summary if that cannot be done. */
Hint as_drop_in(const Inquiry *inquiry, const Hint *original, const char *home);
Hint as_kernelspec(const Inquiry *inquiry, const Hint *original, const char *home);
Hint as_desktop_entry(const Inquiry *inquiry, const Hint *original, const char *home);
Hint for_a_new_start(const Inquiry *inquiry, Hint hint, const char *home);
