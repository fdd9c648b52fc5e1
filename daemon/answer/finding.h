/* Writing a finding piece by piece. A pointer that these return is valid until the next of its kind is added.
 */
#pragma once

#include "answer/answer.h"

Finding finding_new(Arena *arena, Finding head, const char *summary, ...) _printf_(3, 4);
Finding *findings_add(Arena *arena, Findings *findings, Finding head, const char *summary, ...)
    _printf_(4, 5);
void finding_set_summary(Arena *arena, Finding *finding, const char *subject, const char *format, ...)
    _printf_(4, 5);
void finding_add_evidence(Arena *arena, Finding *finding, const char *format, ...) _printf_(3, 4);
Hint *finding_add_hint(Arena *arena, Finding *finding, bool needs_root, const char *summary, ...)
    _printf_(4, 5);
/* These take NULL-terminated words. An inspection changes nothing. */
void hint_add_managers_command(Arena *arena, Hint *hint, const char *const *words);
void hint_add_command(Arena *arena, Hint *hint, const char *const *words);
void hint_add_inspection(Arena *arena, Hint *hint, const char *const *words);
/* A table's own lines, in which only blanks separate the words. */
void hint_add_fixed_commands(Arena *arena, Hint *hint, const char *const *lines);
bool hint_has_action(const Hint *hint, ActionKind kind);
bool hint_changes_variables(const Hint *hint);

/* The finding that an underlying cause has replaced, or else the finding itself. */
const Finding *finding_on_the_surface(const Finding *finding);

/* Whether any is an error or a warning. */
bool findings_have_alarm(Findings findings);
/* Errors, warnings, notes. Within each, a lost GPU comes first, since it explains much else, and a guess
 * last. */
void findings_sort(Arena *arena, Findings *findings);
