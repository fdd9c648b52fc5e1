/* The targets of a file's GPU code, as the text that a snapshot keeps in the file's place. It holds no
 * kernel. The parsers take any text. */
#pragma once

#include "base/text.h"
#include "formats/fatbin.h"

typedef enum CodeExtent {
    CODE_NO_SECTION,
    CODE_LISTED,     /* as far as it was wanted */
    CODE_INCOMPLETE, /* there is more than the summary shows */
    CODE_DAMAGED,    /* of a text that no file would have given. Nothing else is then set */
} CodeExtent;

/* Modules that hold kernels for the same targets. */
typedef struct ModuleGroup {
    size_t n_modules;
    VEC(GpuTarget) targets;
} ModuleGroup;

typedef struct FatbinSummary {
    CodeExtent extent;
    VEC(ModuleGroup) groups;
} FatbinSummary;

void fatbin_summary_add(Arena *arena, FatbinSummary *summary, const FatbinModule *module);
const char *fatbin_summary_to_text(Arena *arena, const FatbinSummary *summary);
FatbinSummary fatbin_summary_from_text(Arena *arena, const char *text);

typedef struct BundleSummary {
    CodeExtent extent;
    Strings targets;
} BundleSummary;

const char *bundle_summary_to_text(Arena *arena, const BundleSummary *summary);
BundleSummary bundle_summary_from_text(Arena *arena, const char *text);
