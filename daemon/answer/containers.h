/* The kinds of container and sandbox: how each is known from inside, how a GPU gets in, and its own words for
 * each repair. */
#pragma once

#include "answer/environment.h"
#include "base/text.h"

/* In the order in which they are tried, since one may run inside another or carry another's marks. */
typedef enum ContainerId {
    CONTAINER_FLATPAK,
    CONTAINER_SNAP,
    CONTAINER_ENROOT,
    CONTAINER_APPTAINER,
    CONTAINER_DISTROBOX,
    CONTAINER_TOOLBX,
    CONTAINER_GPU_OPERATOR,
    CONTAINER_KUBERNETES,
    CONTAINER_PODMAN,
    CONTAINER_NSPAWN,
    CONTAINER_DOCKER,
    CONTAINER_INCUS,
    CONTAINER_LXD,
    CONTAINER_PROXMOX,
    CONTAINER_LXC,
    CONTAINER_UNKNOWN,
    CONTAINER_COUNT,
} ContainerId;

/* Where the libraries of NVIDIA's driver come from. */
typedef enum DriverSupply {
    SUPPLY_TOOLKIT,   /* NVIDIA's container toolkit mounts those of the capabilities that were asked for */
    SUPPLY_BOUND,     /* the runtime itself hands in all that it finds on the host */
    SUPPLY_EXTENSION, /* a package of the runtime's own, of the module's version */
    SUPPLY_INSTALLED, /* nothing hands them in, so they are installed inside, of the module's version */
} DriverSupply;

typedef enum ContainerRepair {
    GIVE_NVIDIA_GPU, /* its nodes; and its libraries, unless they are installed inside */
    GIVE_AMD_GPU,    /* for ROCm */
    GIVE_INTEL_GPU,
    GIVE_RENDER_NODE, /* {node}, for a driver that needs nothing else */
    GIVE_WSL_GPU,
    GIVE_JETSON_GPU,       /* else SELECT_NVIDIA_RUNTIME */
    SELECT_NVIDIA_RUNTIME, /* NVIDIA_VISIBLE_DEVICES asks, and nothing has acted. Else GIVE_NVIDIA_GPU */
    GIVE_CAPABILITY,       /* {value} is the whole list */
    RENEW_DRIVER,          /* after the host has got a further library */
    MATCH_DRIVER,          /* the driver inside is not of the module's {version} */
    GIVE_GROUP,            /* {group} has {node} */
    MAP_GROUP,             /* that of {node} has no id inside. Else GIVE_GROUP */
    ALLOW_DEVICE,          /* a device cgroup denies {node} */
    GIVE_SHARED_MEMORY,
    KEEP_VARIABLE,
    CONTAINER_REPAIR_COUNT,
} ContainerRepair;

typedef struct ContainerMark {
    const char *path; /* that exists in it */
    const char *text; /* that the file holds, or NULL */
    bool is_mounted;
} ContainerMark;

typedef struct ContainerKind {
    ContainerId id;
    const char *name;
    const char *noun; /* completes "This ..." */

    /* Any of the marks shows it, or the variable; provided that `further_mark`, if any, is there too. */
    ContainerMark marks[3];
    const char *variable;
    ContainerMark further_mark;

    DriverSupply supply;
    const char *host_needs;           /* for an NVIDIA GPU; completes "Its host needs ..." */
    const char *default_capabilities; /* of SUPPLY_TOOLKIT */
    bool gives_all_capabilities;      /* if it is asked in the words of GIVE_NVIDIA_GPU */
    bool hides_request;               /* the toolkit's variables do not reach the processes inside */
    bool shares_devices;              /* it has the host's whole /dev unless it is told otherwise */
    bool boots;                       /* a whole system, whose users log in and have their groups from it */

    /* Whole sentences. Where one is NULL, that of CONTAINER_UNKNOWN serves. */
    const char *words[CONTAINER_REPAIR_COUNT];
} ContainerKind;

extern const ContainerKind container_kinds[CONTAINER_COUNT];

/* The few variables that monitoring passes on: they tell of a container, and not of a user. */
Environment environment_for_nobody(Arena *arena, Environment all);

/* What stands for the names in braces. One that is NULL is shown in capitals. */
typedef struct ContainerBlanks {
    const char *node;
    const char *group;
    const char *version;
    const char *value;
} ContainerBlanks;

const char *container_words(Arena *arena, const ContainerKind *kind, ContainerRepair repair,
                            ContainerBlanks blanks);
