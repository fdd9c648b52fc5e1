/* The NVIDIA Container Toolkit: its programs, its config.toml, and the driver that it mounts. */
#pragma once

#include "health/runtime-engines.h"

/* One walk along the chain from the engines to the driver. */
typedef struct RuntimeCheck {
    Checkup *checkup;
    const Request *request; /* NULL if nobody is known to have tried */
    Environment environment;
    Severity severity; /* of a fault of the engine that is being checked */
    bool is_rootless;  /* some engine here may run without root */

    Strings programs; /* of the toolkit, that are in use and have yet to be shown to load */
    bool needs_cache; /* the driver is taken from the host's ld.so.cache */
    Strings remarks;  /* sentences on what is in order */
    Hints hints;      /* for a message whose cause the host does not show */
} RuntimeCheck;

Finding *runtime_fault(RuntimeCheck *check, Cause cause, const char *subject, const char *summary, ...)
    _printf_(4, 5);
/* Adds to `hints`, once. */
void runtime_suggest(RuntimeCheck *check, Hint hint);
bool has_stopped_at(const RuntimeCheck *check, Stop stop);
/* Says so where that is worth a word. Returns whether the file is unknown. */
bool admit_unknown_file(RuntimeCheck *check, const SettingsFile *file);

/* Whether only the GPU Operator's driver container has a driver, and the host has none of its own. */
bool driver_is_in_container(Host *host);
/* Whether the GPU Operator is set up to run one, be it running or not. */
bool operator_brings_driver(Host *host);
/* Either of those, on a host that has no driver of its own. */
bool is_operators_node(Host *host);
/* A hint that starts with the installation of the toolkit. `rest` ends its sentence, or is empty. */
Hint *advise_toolkit(RuntimeCheck *check, Finding *finding, const char *rest);
/* For NVIDIA's GPUs. Without `directories`, the usual ones count. */
bool may_have_cdi_file(Host *host, Strings directories);
/* Returns whether it has found no fault. */
bool check_cdi_devices(RuntimeCheck *check, const char *who, Strings directories);
/* The toolkit to which this program belongs. */
void check_toolkit(RuntimeCheck *check, const char *program);
