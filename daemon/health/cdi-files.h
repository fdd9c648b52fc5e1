/* The CDI files for GPUs, and which of them a container runtime takes each device from. */
#pragma once

#include "base/string-set.h"
#include "formats/cdi.h"
#include "host/host.h"

typedef struct CdiFile {
    const char *path;
    unsigned vendor; /* PCI_VENDOR_...; by its kind, or else by its text or its name */
    size_t priority; /* the higher wins */
    CdiSpec spec;
} CdiFile;

typedef struct CdiFiles {
    VEC(CdiFile *) files; /* in the order in which runtimes read them */
    StringMap origins;    /* private */
    /* A directory that could not be listed, or that has more files than are read; or NULL. */
    const char *unread_directory;
} CdiFiles;

/* From the directories that runtimes read by default, or from these, the weakest first. */
CdiFiles cdi_files_read(Host *host);
CdiFiles cdi_files_read_in(Host *host, Strings directories);

/* The file that a device such as "nvidia.com/gpu=all" is taken from. NULL if it is unresolvable. */
const CdiFile *cdi_file_of(const CdiFiles *files, const char *device);
/* Another file of its directory that defines this device too, which makes it unresolvable; or NULL. */
const CdiFile *cdi_rival_of(const CdiFiles *files, const CdiFile *file, const char *device);
/* All of a vendor's devices that resolve. Whether what they name is still there is not looked at. */
Strings cdi_resolvable_devices(Arena *arena, const CdiFiles *files, unsigned vendor);
/* Whether all that may hold devices of the vendor has been read. If not, others may resolve too. */
bool cdi_files_are_known(const CdiFiles *files, unsigned vendor);
