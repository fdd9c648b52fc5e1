/* The hints that cannot be simulated: installing, opening up a file, rebuilding, rebooting. */
#pragma once

#include "cause/diagnosis.h"
#include "index/owners.h"

/* Adds to the repairs that were found, so that there is at least one hint. `names` are all the libraries that
 * share this cause. */
void add_advice(const Diagnosis *diagnosis, Strings names, Finding *finding);

/* From the distribution, and then for a user without root. Either may be missing. */
Hints install_hints(const Attempt *attempt, Strings names);
Actions install_actions(const Attempt *attempt, Strings names, bool as_root);
/* Installs the package that owns the file again. Its summary is NULL if no package manager is known to. */
Hint reinstall_hint(const Attempt *attempt, const Node *file);
/* Opens up what the caller may not read or enter, where that gives no secret away. */
Hint permission_hint(const Diagnosis *diagnosis);
/* `relation` completes "the package, which ...". No summary if there is no such package. */
Hint reinstall_owner(const Inquiry *inquiry, Owner owner, const char *relation);
