/* Packages that come with and without GPU code, or for several CUDA releases. */
#pragma once

#include "inquiry/inquiry.h"

/* Faults that no failure to load shows. */
void check_cpu_only_builds(const Inquiry *inquiry, Findings *findings);
/* Adds nothing unless the package is known to come with and without GPU code. */
void report_cpu_only_build(const Inquiry *inquiry, const Package *package, Severity severity,
                           Findings *findings);
bool is_cpu_only_build(const Inquiry *inquiry, const Package *package);
/* The package's build that this host's driver and cards can run. These have no summary if none is known. */
Hint build_for_this_host(const Inquiry *inquiry, const Package *package);
/* The package with the CUDA libraries that it lacks, or else its build for the CUDA that is here. */
Hint cuda_wheels_hint(const Inquiry *inquiry, const Package *package, bool has_other_cuda);
Hint compiling_hint(const Inquiry *inquiry, const Package *package, bool for_this_gpu);
/* Where a copy in the user's site hides the environment's own, that comes first. */
void advise_on_hiding(const Inquiry *inquiry, const Package *package, Finding *finding);
