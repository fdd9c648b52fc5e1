/* From a fault to its root cause, and from that to words. */
#pragma once

#include "cause/diagnosis.h"

Diagnosis diagnose(const Attempt *attempt, const Fault *fault);
/* All of a finding but its hints. */
Finding describe(const Diagnosis *diagnosis);
/* The hints that the rule itself writes, for a fault in a loaded object or on the kernel's side. */
Hints rule_hints(const Diagnosis *diagnosis);
SearchEntries describe_search(const Attempt *attempt, const Lookup *lookup);
