/* Which package installed a file, from the file lists of dpkg, pacman, conda and pip. */
#pragma once

#include "host/host.h"

typedef enum Installer {
    INSTALLER_SYSTEM,
    INSTALLER_CONDA,
    INSTALLER_PIP,
} Installer;

typedef struct Owner {
    const char *package; /* NULL if none is known */
    const char *version; /* where the list's name gives it */
    Installer installer;
    const char *top; /* the directory that the package was installed into */
} Owner;

typedef VEC(Owner) Owners;

/* One for each file, which is the file itself and not a link to it. */
Owners owners_of(Host *host, Nodes files);
Owner owner_of(Host *host, const Node *file);

/* The package of a conda prefix, or else of the system, that lists a file of this name which is gone. */
Owner owner_of_lost_file(Host *host, const char *prefix, const char *name);

bool system_package_is_installed(Host *host, const char *name);
