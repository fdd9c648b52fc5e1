/* Who supplies the libraries of macOS and Windows, and where they are usually put. Names match in any case.
 */
#pragma once

#include "crossos/binary.h"

typedef enum Supplier {
    SUPPLIER_SYSTEM,      /* part of every installation */
    SUPPLIER_INSTALLER,   /* a driver or a runtime, which its installer puts into the system's directories */
    SUPPLIER_PLUGIN_HOST, /* loaded by the program before any plugin */
    SUPPLIER_KIT,
} Supplier;

typedef struct KnownLibrary {
    Platform platform;
    Supplier supplier;
    const char *source; /* completes "It comes with ..." */
    const char *const *names;
} KnownLibrary;

/* NULL for a library that we know nothing about. */
const KnownLibrary *known_library(Platform platform, const char *file_name);
bool is_supplied_by(Platform platform, const char *file_name, Supplier supplier);
/* The platform that uses this path's ending, or PLATFORM_NONE. */
Platform platform_by_name(const char *path);
/* The trees in which a stray copy is sought, the likeliest first. */
const char *const *platform_places(Platform platform);
