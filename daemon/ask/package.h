/* `why` of a package of the environment in use: whether it can be imported, and gets a GPU. */
#pragma once

#include "inquiry/inquiry.h"

/* Returns false, with the answer untouched, unless the question's word is the name of a package. One without
 * GPU code gives way to a command of its name. A well-known package that is not installed gets an answer too.
 */
bool why_package(const Inquiry *asked, Answer *answer);
/* The same for all that the question's environment holds. */
Answer why_environment(const Inquiry *asked);
