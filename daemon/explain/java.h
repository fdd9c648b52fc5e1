/* "no X in java.library.path". The JVM looks for the file itself, and only in that list: the loader's cache
 * and ld.so.conf do not count. On Linux the list is LD_LIBRARY_PATH and a few system directories, unless
 * -Djava.library.path replaces it. */
#pragma once

#include "explain/questions.h"

Examination examine_java_path(Explainer *explainer, const Symptom *symptom);
/* Offers a copy for Java's own architecture, if there is one. */
void consider_java_copies(Explainer *explainer, const Symptom *symptom, Examination *examination);
Action java_option(Arena *arena, const char *property, const char *value);

/* Those that hold a file of this name. The walk is bounded. */
Strings directories_below_current(Explainer *explainer, const char *name);
