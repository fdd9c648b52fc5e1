/* A file name may hold any bytes. These are its three spellings: in JSON, on a terminal and in a shell. */
#pragma once

#include "base/arena.h"

/* Valid UTF-8: a byte that is not part of a character becomes \xNN, and a backslash is doubled. */
const char *wire_escape(Arena *arena, const char *bytes);
/* The inverse. NULL for a backslash that starts neither form, and for \x00. */
const char *wire_unescape(Arena *arena, const char *text);

/* Writes as \xNN whatever could move the cursor or reorder the line. */
const char *terminal_escape(Arena *arena, const char *text);

/* Ends it with "..." if it has more bytes, without cutting a character. */
const char *utf8_shorten(Arena *arena, const char *text, size_t size_max);

/* One POSIX shell word of printable UTF-8 that expands to exactly these bytes. */
const char *shell_quote(Arena *arena, const char *bytes);
/* False for a trailing newline, which command substitution would drop. */
bool shell_can_quote(const char *bytes);
