/* Leaving out of a text what tells who and where its author is. A report and a snapshot share these rules. */
#pragma once

#include "base/json.h"

#define WORD_ENDS BLANKS ":;=,\"'`()|"

typedef struct PrivateName {
    const char *name;
    const char *stand_in; /* USER or HOST */
} PrivateName;

typedef VEC(PrivateName) PrivateNames;

json_object *private_names_to_json(PrivateNames names);
/* Takes any value. */
PrivateNames private_names_from_json(Arena *arena, json_object *list);

/* Also takes out anybody's name below /home, and UUIDs. Paths of the system stay as they are, so that root's
 * commands still work. */
const char *redact(Arena *arena, PrivateNames names, const char *text);

static inline bool is_word_character(char c) {
    return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

/* A popular name of accounts and hosts that is also our own vocabulary. As a bare word it tells nothing. */
bool is_common_word(const char *name);
bool is_system_place(const char *path);

/* In these, `at` points into the text. */
bool text_follows(const char *text, const char *at, const char *prefix);
/* Whether it comes right after /home/ or the like. */
bool follows_homes(const char *text, const char *at);
/* How much of the word from there on is a UUID, or the name; or 0. */
size_t uuid_length(const char *word, const char *at);
size_t name_length(const char *name, const char *word, const char *at);
