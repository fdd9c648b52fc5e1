/* What the history adds to a finding: when the library last loaded, and what changed then. */
#pragma once

#include "answer/answer.h"
#include "answer/event.h"

/* `events` are the latest about the finding's library, oldest first. */
void add_last_loaded(Arena *arena, Finding *finding, Events events);
