/* The causes that lie in how a Python environment's packages fit together, and their repairs. */
#pragma once

#include "cause/diagnosis.h"

/* Names the deeper cause where a fault comes from the packages. Returns whether it has also said what to do.
 */
bool blame_packages(const Diagnosis *diagnosis, Finding *finding);
/* Adds what the environment has to say about a finding that has its hints. */
void add_python_advice(const Diagnosis *diagnosis, Finding *finding);
/* Adds the hints that make the question's package fit its framework. */
void advise_matching_build(Inquiry *inquiry, Finding *finding);

/* python-builds.c. Faults that no failure to load shows. */
void check_cpu_only_builds(Inquiry *inquiry, Findings *findings);
/* Adds nothing unless the package is known to come with and without GPU code. */
void report_cpu_only_build(Inquiry *inquiry, const Package *package, Severity severity, Findings *findings);
bool is_cpu_only_build(Inquiry *inquiry, const Package *package);
/* The package's build that this host's driver and cards can run. These have no summary if none is known. */
Hint build_for_this_host(Inquiry *inquiry, const Package *package);
/* The package with the CUDA libraries that it lacks, or else its build for the CUDA that is here. */
Hint cuda_wheels_hint(Inquiry *inquiry, const Package *package, bool has_other_cuda);
Hint compiling_hint(Inquiry *inquiry, const Package *package, bool for_this_gpu);
/* Where a copy in the user's site hides the environment's own, that comes first. */
void advise_on_hiding(Inquiry *inquiry, const Package *package, Finding *finding);

/* python-environment.c */
void check_environment(Inquiry *inquiry, Answer *answer);
/* Where a hint installs into an environment that the caller cannot write to, adds what else to do. */
void advise_on_owner(const Inquiry *inquiry, Finding *finding);

/* python-unloaded.c */
void check_unloaded_faults(Inquiry *inquiry, const Package *package, Findings *findings);
void check_lost_parts(Inquiry *inquiry, const Object *library, Findings *findings);

/* python-conflicts.c. Without `fault`, all conflicts; with one, those that may have caused it. */
void check_conflicts(Inquiry *inquiry, const Attempt *attempt, const Fault *fault, Findings *findings);
