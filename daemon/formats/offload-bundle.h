/* The GPU code in an ELF file's .hip_fatbin section. It is a run of clang's offload bundles, one for each
 * source file, and each holds a code object for every target that it was compiled for. Only their headers are
 * read. */
#pragma once

#include "formats/fatbin.h"

/* A file without the section has no bundles. */
Fatbin offload_bundles_open(Reader *reader);
/* Adds the next bundle's targets unless they are there: "gfx90a:xnack-", "gfx11-generic" or "amdgcnspirv".
 * Returns false at the end. */
bool offload_bundle_next(Fatbin *section, Arena *arena, Strings *targets);
/* Adds one unless it is there. Returns false if it is not spelt as a target is, or if there are too many. */
bool offload_targets_add(Arena *arena, Strings *targets, Span name);
