/* What binary_parse() has found, as a line of JSON that a snapshot keeps in the file's place. */
#pragma once

#include "crossos/binary.h"

const char *binary_to_text(Arena *arena, const Binary *binary);
/* Takes any text, and gives NULL for one that no file would have given. */
const Binary *binary_from_text(Arena *arena, const char *text);
