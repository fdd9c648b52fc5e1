/* Which vendor libraries an OpenCL, Vulkan or EGL loader would try. */
#pragma once

#include "answer/environment.h"
#include "catalog/icd-vendors.h"
#include "formats/manifest.h"
#include "loader/library.h"

typedef enum LoaderKind {
    LOADER_NONE, /* a vendor's own implementation, under the loader's name */
    LOADER_OCL_ICD,
    LOADER_KHRONOS,
    LOADER_NVIDIA,
    LOADER_VULKAN,
    LOADER_GLVND,
} LoaderKind;

typedef struct IcdLoader {
    Api api;
    LoaderKind kind;
    const char *directory; /* where a new manifest belongs; conda's loader has one of its own */
    bool binds_lazily;
    bool old_vulkan; /* one manifest that it cannot parse makes it give up altogether */
} IcdLoader;

IcdLoader icd_loader_identify(Host *host, Api api, const Library *library);

typedef struct Registration {
    const char *file; /* the manifest; NULL for a library that a variable names directly */
    int error;        /* the errno of reading it. With error_is_unknown(), it may name any driver */
    Manifest manifest;
} Registration;

typedef VEC(Registration) Registrations;

/* A directory that cannot be read gives one entry, with its own path and the error. */
Registrations icd_registrations(Host *host, const IcdLoader *loader, Environment environment);
