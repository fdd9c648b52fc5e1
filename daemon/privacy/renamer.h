/* Gives each private name a stand-in of its own, the same wherever it stands. So two paths are equal after it
 * exactly if they were before, and the answers that rest on them still hold. */
#pragma once

#include "base/redact.h"
#include "base/span.h"
#include "base/string-set.h"

/* A directory whose entries are named after people. */
typedef struct Homes {
    const char *directory;
    const char *only; /* the one entry that is; NULL for all */
} Homes;

/* Set the arena, and leave the rest zero. */
typedef struct Renamer {
    Arena *arena;
    VEC(Homes) homes;     /* besides /home and its like */
    const char *own_home; /* whose entries are nobody's homes, even if it is called "home" */
    /* A home that has not been met yet keeps its name from now on. */
    bool knows_all_homes;

    PrivateNames words; /* private, as is the rest */
    Strings ids;
    bool starts_word[256];
    StringMap stand_ins;
    StringMap occupants;
    StringMap digits;
    StringSet taken;
    unsigned n_users;
    unsigned n_hosts;
} Renamer;

/* Keeps it from handing out a stand-in that the text holds already. Call this before all else. */
void renamer_reserve(Renamer *renamer, const char *text);
/* It is then replaced as a word, anywhere. */
void renamer_add_word(Renamer *renamer, PrivateName name);
/* Hexadecimal digits that are replaced as a UUID's are. */
void renamer_add_id(Renamer *renamer, const char *id);
/* A name gets its number when it is first met. This meets it. */
const char *renamer_stand_in(Renamer *renamer, PrivateName name);
/* Meets the homes on the way to a file that exists. Their names may hold blanks. */
void renamer_add_path(Renamer *renamer, const char *path);
/* Whether the entry of that directory is somebody's home. */
bool renamer_is_home(const Renamer *renamer, const char *directory, const char *name);

/* These return what they were given if it holds nothing private. Relative paths in the text start at the
 * directory, which may be NULL. The bytes are followed by a NUL, and so is the result. */
const char *renamed_text(Renamer *renamer, const char *text, const char *directory);
Span renamed_bytes(Renamer *renamer, Span bytes, const char *directory);
/* For bytes whose offsets matter: writes X over what is private. */
void renamer_overwrite(Renamer *renamer, char *bytes, size_t size);

/* Other digits, which start alike as far as the real ones do. Dashes stay. */
const char *renamed_digits(Renamer *renamer, const char *digits, size_t length);
