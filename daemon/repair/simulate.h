/* Carrying out actions in memory. */
#pragma once

#include "attempt/fault.h"

/* Whether the effect of each is known. That of an installation, say, is not. */
bool can_be_simulated(Actions actions);
/* Whether root can do this without coming to trust a path that somebody else can change. */
bool root_may_touch(Host *host, const Action *action);

/* Changes a world that has a what-if layer of its own. False if an action would fail, if its effect is not
 * known, or if root may not take it. */
bool simulate_actions(const Inquiry *inquiry, Actions actions, bool as_root, World *world);
/* What a new start of the same program meets after the actions, or NULL. Each is computed once. */
const Attempt *simulate(const Attempt *before, Actions actions, bool as_root);
