/* Spelling a text so that it is the same on twin machines, and for two users who have the same set-up. */
#pragma once

#include "inquiry/inquiry.h"

/* Whose point of view a side has. Either may be NULL. */
typedef struct Person {
    const char *name;
    const char *home;
} Person;

Person person_of(const Inquiry *inquiry);

/* With "~" for the person's home, and stand-ins for users' names, UUIDs, PCI addresses, and the numbers of
 * processes and device nodes. */
const char *neutral_text(Arena *arena, Person person, const char *text);
/* Puts the person's home and name back into a neutral path. */
const char *personal_path(Arena *arena, Person person, const char *path);
/* Whether it still has a stand-in, and so names no real file. */
bool path_has_stand_in(Arena *arena, const char *path);
