/* The targets of a file's GPU code, as the text that a snapshot keeps in the file's place. It holds no
 * kernel. The parsers take any text, and call the result incomplete if no file would have given that. */
#pragma once

#include "base/text.h"
#include "formats/fatbin.h"

/* Modules that hold kernels for the same targets. */
typedef struct ModuleGroup {
    size_t n_modules;
    VEC(GpuTarget) targets;
} ModuleGroup;

typedef struct FatbinSummary {
    bool has_section;
    bool incomplete;
    VEC(ModuleGroup) groups;
} FatbinSummary;

void fatbin_summary_add(Arena *arena, FatbinSummary *summary, const FatbinModule *module);
const char *fatbin_summary_to_text(Arena *arena, const FatbinSummary *summary);
FatbinSummary fatbin_summary_from_text(Arena *arena, const char *text);

typedef struct BundleSummary {
    bool has_section;
    bool incomplete;
    Strings targets;
} BundleSummary;

const char *bundle_summary_to_text(Arena *arena, const BundleSummary *summary);
BundleSummary bundle_summary_from_text(Arena *arena, const char *text);
