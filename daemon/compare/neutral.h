/* Spelling a text so that it is the same on twin machines, and for two users who have the same set-up. It
 * does not matter whether a snapshot has replaced its names. */
#pragma once

#include "base/redact.h"
#include "inquiry/inquiry.h"

/* Whose point of view a side has, and where. */
typedef struct Person {
    const char *home; /* may be NULL */
    PrivateNames names;
} Person;

/* Gives person_of() the names that no Host tells, such as the machine's. It borrows them. */
void person_add_names(Host *host, PrivateNames names);
Person person_of(const Inquiry *inquiry);

/* With "~" for the person's home, and stand-ins for the names of users and hosts, UUIDs, PCI addresses, and
 * the numbers of processes and device nodes. */
const char *neutral_text(Arena *arena, Person person, const char *text);
/* Puts the person's home and names back into a neutral path. */
const char *personal_path(Arena *arena, Person person, const char *path);
/* Whether it still has a stand-in, and so may name no real file. */
bool path_has_stand_in(const char *path);
