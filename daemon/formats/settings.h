/* The small text formats: ld.so.conf, ld.so.preload, os-release, a #! line, the NVIDIA module's version. */
#pragma once

#include "base/span.h"
#include "base/text.h"

typedef struct LdConfLine {
    bool include; /* `text` is a pattern of further files, not a directory */
    const char *text;
} LdConfLine;

typedef VEC(LdConfLine) LdConfLines;

LdConfLines ld_conf_parse(Arena *arena, const char *text);
Strings ld_preload_parse(Arena *arena, const char *text);
/* The value without its quotes, or NULL. */
const char *os_release_value(Arena *arena, const char *text, const char *key);
/* The interpreter and its arguments; empty unless the bytes start with "#!". */
Strings shebang_parse(Arena *arena, Span head);
/* The first word of the first line that is a dotted number, or NULL. The words around it vary. */
const char *module_version_parse(Arena *arena, const char *text);
