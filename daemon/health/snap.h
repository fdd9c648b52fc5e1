/* The view from inside a strictly confined snap.
 *
 * snap-confine fills a directory with links to the host's NVIDIA libraries, once, when it makes the snap's
 * mount namespace. It keeps that namespace between the snap's runs. The interface "opengl" opens those
 * libraries and the devices, and a content snap supplies Mesa and the loaders. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

#define SNAP_HOST "/var/lib/snapd/hostfs"
#define SNAP_LIBRARIES "/var/lib/snapd/lib/gl"

typedef struct Snap {
    const char *name;       /* of the instance, or NULL */
    bool lacks_opengl;      /* AppArmor is known to enforce that */
    bool never_asks;        /* it has no plug for that interface */
    const char *empty_plug; /* one for a GPU's content snap, to which nothing is connected; or NULL */
    const char *provider;   /* of that content */
} Snap;

Snap snap_read(Host *host, Environment environment);

/* Why a snap does not get a library of NVIDIA's driver. */
typedef enum SnapGap {
    SNAP_GAP_UNKNOWN,     /* as far as can be seen, the host lacks it */
    SNAP_GAP_NOT_SOUGHT,  /* it is in SNAP_LIBRARIES */
    SNAP_GAP_NOT_LISTED,  /* snap-confine hands in no library of that name */
    SNAP_GAP_MISMATCH,    /* the host's libraries are not of the module's version */
    SNAP_GAP_NO_GRAPHICS, /* it hands in none from this host, which lacks libnvidia-glcore of the module's
                             version */
    SNAP_GAP_STALE,       /* the namespace is older than the host's driver */
} SnapGap;

SnapGap snap_gap(Host *host, const char *library, const char *module_version);
/* Where the host has the program that discards a namespace. */
const char *snap_discarder(Host *host);
