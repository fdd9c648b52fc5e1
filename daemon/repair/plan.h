/* A list of actions with its description, and its effect on a copy of the world. */
#pragma once

#include "answer/finding.h"
#include "attempt/attempt.h"
#include "host/what-if.h"

typedef struct Plan {
    Actions actions;
    Strings descriptions; /* one imperative clause for each remedy in it */
    Strings repaired;     /* the names that it is meant to give another file */
} Plan;

typedef VEC(Plan) Plans;

/* Folds the action into an earlier one where that reads better. ldconfig is run once, at the end. */
void plan_add(Arena *arena, Plan *plan, Action action);
Plan plan_join(Arena *arena, const Plan *first, const Plan *second);
/* A sentence. */
const char *plan_summary(Arena *arena, const Plan *plan);

Environment change_variable(Arena *arena, Environment environment, const Action *action);
/* Takes an element out of a list. The action has no name if the list lacks it. */
Action without_element(Arena *arena, Environment environment, const char *variable, const char *separators,
                       const char *unwanted);
/* Whether root can do this without coming to trust a path that somebody else can change. */
bool root_may_touch(Host *host, const Action *action);

bool can_be_simulated(Actions actions);
/* Applies the actions to a fresh layer on the real world. False if one of them would fail, or if root would
 * come to trust a path that somebody else can change. */
bool plan_simulate(Inquiry *inquiry, Actions actions, bool as_root, World *ret);

/* plan-join.c. Installations become one command, and no file of the second replaces one of the first. */
Actions plans_join(Arena *arena, Actions first, Actions second);
