/* Flatpak's installations, and the view from inside one of its sandboxes.
 *
 * An application never gets the host's driver libraries. Its runtime mounts an extension that is named after
 * the version of NVIDIA's loaded module, and falls back to Mesa without a word if that is not installed. */
#pragma once

#include "answer/environment.h"
#include "host/host.h"

#define FLATPAK_GL "org.freedesktop.Platform.GL"
#define FLATPAK_GL32 "org.freedesktop.Platform.GL32"
#define FLATPAK_DRIVERS_VARIABLE "FLATPAK_GL_DRIVERS"

typedef struct FlatpakInstallation {
    const char *path;
    const char *option; /* by which flatpak's commands name it */
    bool is_users;
} FlatpakInstallation;

/* In the order in which Flatpak looks for a runtime. */
typedef VEC(FlatpakInstallation) FlatpakInstallations;

/* Empty if Flatpak is not installed. A public_only host refuses an environment that names a home. */
FlatpakInstallations flatpak_installations(Host *host, Environment environment);

/* "org.freedesktop.Platform.GL.nvidia-550-54-15" for FLATPAK_GL and that module. */
const char *flatpak_driver_id(Arena *arena, const char *point, const char *module_version);
/* The ids of NVIDIA's extensions for that point, of whatever version. */
Strings flatpak_installed_drivers(Host *host, FlatpakInstallations installations, const char *point);
/* The pattern of `flatpak mask` that keeps the extension out, or NULL. */
const char *flatpak_mask_of(Host *host, const FlatpakInstallation *installation, const char *id);

/* An extension that applications would use, and that is not installed. */
typedef struct FlatpakGap {
    const char *id;
    const FlatpakInstallation *installation; /* whose update would bring it */
    Strings applications;
} FlatpakGap;

typedef VEC(FlatpakGap) FlatpakGaps;

FlatpakGaps flatpak_gaps(Host *host, FlatpakInstallations installations, const char *module_version);

/* What /.flatpak-info says. It is written at the start, so it is as old as the sandbox. */
typedef struct FlatpakSandbox {
    const char *application;  /* NULL if the file does not say */
    const char *runtime_path; /* on the host, or NULL */
    const char *application_path;
    Strings extensions;
    bool lacks_gpu_permission;
} FlatpakSandbox;

FlatpakSandbox flatpak_sandbox_read(Host *host);
/* Whether the sandbox has that extension point, and nothing of NVIDIA's for this module in it. */
bool flatpak_sandbox_lacks_driver(Host *host, const FlatpakSandbox *sandbox, const char *point,
                                  const char *module_version);
