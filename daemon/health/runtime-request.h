/* How somebody has tried to give a container the GPU, as far as a message shows it. */
#pragma once

#include <stdbool.h>

typedef enum EngineFamily {
    FAMILY_DOCKER = 1 << 0,
    FAMILY_PODMAN = 1 << 1,
    FAMILY_KUBERNETES = 1 << 2,
    FAMILY_APPTAINER = 1 << 3,
    FAMILY_ENROOT = 1 << 4,
    FAMILY_LXC = 1 << 5,
    FAMILY_ANY = (1 << 6) - 1,
} EngineFamily;

/* The ways by which the GPU enters a container. */
typedef enum Passage {
    PASSAGE_ANY,
    PASSAGE_HOOK,            /* Docker's --gpus, or an OCI hook */
    PASSAGE_NAMED_RUNTIME,   /* --runtime=nvidia, or a runtime class */
    PASSAGE_DEFAULT_RUNTIME, /* a pod that names none */
    PASSAGE_CDI,
    PASSAGE_CLI,   /* the engine runs nvidia-container-cli itself */
    PASSAGE_CACHE, /* it binds what ld.so.cache lists */
    PASSAGE_NODES, /* it binds what the container's own configuration lists */
} Passage;

/* Where the attempt has ended. */
typedef enum Stop {
    STOP_UNKNOWN, /* the container started, and has no GPU */
    STOP_ENGINE_FILE,
    STOP_REFUSED,   /* the engine does not offer the passage */
    STOP_SCHEDULER, /* no node offers a GPU */
    STOP_PROGRAM,   /* of the toolkit, which was not found */
    STOP_TOOLKIT,   /* it ran, and failed */
    STOP_DRIVER,    /* it could not load the driver's library */
    STOP_LDCONFIG,
    STOP_CGROUP, /* the toolkit may not change the container's */
    STOP_DEVICE, /* the nodes are there, and cannot be opened */
} Stop;

typedef struct Request {
    unsigned families; /* EngineFamily bits */
    Passage passage;
    Stop stop;
    bool is_presumed; /* the text only speaks of a container */
} Request;
