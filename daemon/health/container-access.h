/* Advice about device nodes in a container, in the words of its runtime. */
#pragma once

#include "health/checkup.h"

/* Whether the node's group has no id in the user namespace of the one who asks. */
bool group_is_unmapped(Checkup *checkup, const Node *node);
/* The node's group, as the container calls it; it has to be mapped. */
const char *inner_group_name(Checkup *checkup, const Node *node);

/* For a node that is closed to the user, and would be open to its group if `serves_group`. Returns false if
 * the runtime has no remedy. */
bool advise_container_group(Checkup *checkup, Finding *finding, const Node *node, bool serves_group);
/* For a node that is closed to the user although its mode is open to all. */
void advise_container_policy(Checkup *checkup, Finding *finding);
const char *words_for_node(Checkup *checkup, ContainerRepair repair, const char *path);
