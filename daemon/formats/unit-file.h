/* The syntax of systemd's units and environment files, and of GLib's key files, such as desktop entries. */
#pragma once

#include "base/text.h"

typedef struct Setting {
    const char *key;
    const char *value;
} Setting;

typedef VEC(Setting) Settings;

/* Appends the settings of one section, in order, as systemd.syntax(7) has them. */
void unit_file_parse(Arena *arena, const char *text, const char *section, Settings *settings);
/* Splits a value at blanks, and takes away quotes and backslashes. */
Strings unit_words(Arena *arena, const char *value);
/* One word for a unit file, which gives back exactly this text. */
const char *unit_quote(Arena *arena, const char *text);

/* NAME=VALUE for each line of an EnvironmentFile=. systemd passes over one that starts with "export". */
Strings environment_file_parse(Arena *arena, const char *text);
/* One value for such a file. */
const char *environment_file_quote(Arena *arena, const char *text);

/* The names of a key file's groups, each once. */
Strings key_file_groups(Arena *arena, const char *text);
/* The last value of the key, with its escapes undone; or NULL. */
const char *key_file_value(Arena *arena, const char *text, const char *group, const char *key);
/* The same, split at semicolons. */
Strings key_file_list(Arena *arena, const char *text, const char *group, const char *key);

/* One argument for a desktop entry's Exec=. */
const char *desktop_quote(Arena *arena, const char *text);
