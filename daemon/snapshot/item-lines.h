/* Items as a member of the archive holds them. Each is a line of six fields with tabs between them (kind,
 * root, path, detail, errno, size), then so many bytes, then a newline. */
#pragma once

#include "snapshot/snapshot.h"

typedef struct ItemLines {
    VEC(Span) parts; /* one after the other. The values are not copied */
    size_t size;
} ItemLines;

/* Of the items whose values hold a NUL, or of the others; so that a person can read those. */
ItemLines item_lines_format(Arena *arena, Items items, bool binary);
/* Adds them to the snapshot. They stay in the bytes, which it changes. Returns NULL, or what is wrong. */
const char *item_lines_parse(Span bytes, Snapshot *snapshot);
