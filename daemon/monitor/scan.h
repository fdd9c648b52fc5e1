/* The pieces into which the live index is cut. Each is scanned on its own, so a change rescans only those
 * that have looked at what changed. */
#pragma once

#include "host/host.h"
#include "monitor/facts.h"

/* In the order of scanning, since the earlier ones decide which of the later ones exist. */
typedef enum ScanKind {
    SCAN_LAYOUT,        /* which directories there are, as far as local file systems show */
    SCAN_REMOTE_LAYOUT, /* the same, seen by a child that enters network mounts */
    SCAN_DIRECTORY,     /* the GPU libraries in one directory */
    SCAN_MANIFESTS,     /* the vendor manifests in one directory */
    SCAN_HEALTH,        /* the kernel driver, the devices and the API loaders' vendors */
    SCAN_NAME,          /* how a plain program fares with one name */
    SCAN_FINDINGS,      /* derived from the names, never scanned */
    SCAN_CARDS,         /* the GPUs that have been on the bus; kept by gpu-state.c, never scanned */
    SCAN_KIND_COUNT,
} ScanKind;

const char *scan_kind_name(ScanKind kind);
/* SCAN_KIND_COUNT for a name that we do not have. */
ScanKind scan_kind_by_name(const char *name);

/* The service's view: what every user may see. */
HostOptions scan_options(void);
Facts scan(Host *host, ScanKind kind, const char *key, Strings extra_directories);
