/* The pieces into which the live index is cut. Each is scanned on its own, so a change rescans only those
 * that have looked at what changed. */
#pragma once

#include "host/host.h"
#include "monitor/facts.h"

/* In the order of scanning, since the earlier ones decide which of the later ones exist. */
typedef enum ScopeKind {
    SCOPE_LAYOUT,        /* which directories there are, as far as local file systems show */
    SCOPE_REMOTE_LAYOUT, /* the same, seen by a child that enters network mounts */
    SCOPE_DIRECTORY,     /* the GPU libraries in one directory */
    SCOPE_MANIFESTS,     /* the vendor manifests in one directory */
    SCOPE_HEALTH,        /* the kernel driver, the devices and the API loaders' vendors */
    SCOPE_NAME,          /* how a plain program fares with one name */
    SCOPE_FINDINGS,      /* derived from the names, never scanned */
    SCOPE_CARDS,         /* the GPUs that have been on the bus; kept by gpu-memory.c, never scanned */
    SCOPE_KIND_COUNT,
} ScopeKind;

const char *scope_kind_name(ScopeKind kind);
/* SCOPE_KIND_COUNT for a name that we do not have. */
ScopeKind scope_kind_by_name(const char *name);

/* The service's view: what every user may see. */
HostOptions scan_options(void);
Facts scan(Host *host, ScopeKind kind, const char *key, Strings extra_directories);
