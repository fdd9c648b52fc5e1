/* Writing a finding piece by piece. A pointer that these return is valid until the next of its kind is added.
 */
#pragma once

#include "answer/answer.h"

Finding *findings_add(Arena *arena, Findings *findings, Finding head, const char *summary, ...)
    _printf_(4, 5);
void finding_add_evidence(Arena *arena, Finding *finding, const char *format, ...) _printf_(3, 4);
Hint *finding_add_hint(Arena *arena, Finding *finding, bool needs_root, const char *summary, ...)
    _printf_(4, 5);
/* The caller quotes whatever it puts into the line. */
void hint_add_command(Arena *arena, Hint *hint, const char *format, ...) _printf_(3, 4);

/* Errors, warnings, notes. Within each, a lost GPU comes first, since it explains much else. */
void findings_sort(Arena *arena, Findings *findings);
