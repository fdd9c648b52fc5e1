/* Whether a device node is there, and whether this user may have it. None is ever opened. */
#pragma once

#include "health/checkup.h"

typedef struct Inspection {
    Checkup *checkup;
    ContainerRepair passing; /* how a container is given the nodes */
    const char *library;     /* that opens them */
} Inspection;

/* The head of an error. */
Finding inspection_error(const Inspection *inspection, Cause cause, const char *subject);

/* As host_device_access(), but 0 where nobody is asking. */
int node_access_error(Checkup *checkup, const Node *node);
bool node_is_denied(Checkup *checkup, const Node *node);
/* Its mode is in the way. The node's users open it for `rights`, which are those of its group's bits. A
 * node without a name is one that is only predicted. */
Finding *report_node_mode(const Inspection *inspection, const Node *node, mode_t rights);
void report_cgroup(const Inspection *inspection, const Node *node);
/* One of the nodes has to be usable. A job is often given one GPU of many. Returns whether all is well. */
bool check_node_access(const Inspection *inspection, Strings paths);
/* The same for a single node that is opened only for reading. */
bool check_node_readable(const Inspection *inspection, const Node *node);
/* Returns the finding if it still needs a hint. There is none for a node that could not be seen. */
Finding *report_missing_node(const Inspection *inspection, const char *path);
/* `finding` may be NULL. */
void advise_kernel_log(Checkup *checkup, Finding *finding, const char *module);
