/* The packages of a Python environment that have shared objects, and which of them use a GPU. */
#pragma once

#include "catalog/python-packages.h"
#include "formats/python-metadata.h"
#include "index/python-environment.h"

typedef struct Package {
    const char *name; /* in its normal form */
    const char *version;
    const char *site;
    const char *info;      /* its .dist-info or .egg-info */
    const char *installer; /* "pip", "uv", "conda"; "" if it does not say */
    const PackageFacts *facts;
    const struct Package *hidden; /* one of the same name, later on sys.path; or NULL */
    bool is_editable;
    RecordedFiles files; /* its shared objects, by absolute path. Some may be gone */
} Package;

typedef VEC(const Package *) Packages;

/* Of one name, only the first on sys.path. */
Packages packages_of(Host *host, const Python *python);
/* The one that this .dist-info or .egg-info of a site describes. */
Package *package_read(Host *host, const char *site, const char *directory);
/* These return NULL if there is none. */
const Package *package_named(Packages packages, const char *name);
const Package *package_with_file(Host *host, Packages packages, const char *path);

/* What pip records of a package that it did not take from an index. */
typedef struct PackageOrigin {
    bool is_direct;
    const char *archive; /* the address of the wheel or the sources; NULL for a checkout */
} PackageOrigin;

PackageOrigin package_origin(Host *host, const Package *package);
/* The values of Name, Version or Provides-Extra in its METADATA. A snapshot keeps no other field. */
Strings package_metadata(Host *host, const Package *package, const char *field);
Requirements package_requirements(Host *host, const Package *package);
/* What it requires only with an extra. */
Requirements package_extras(Host *host, const Package *package);
/* The version that it requires exactly, or NULL. */
const char *package_pin_on(Host *host, const Package *package, const char *name);
bool package_has_file_like(const Package *package, const char *const *names);
/* The name of the framework whose libraries this file needs, or NULL. */
const char *framework_linked_by_file(Host *host, const char *path);
/* The framework that is loaded before this library, which may be in `package` (or NULL). */
const Package *framework_of(Host *host, Packages packages, const Package *package, const char *library);
/* The libraries that importing it loads and that a GPU depends on. Empty if it uses no GPU. */
Strings package_entries(Host *host, const Package *package);
/* Its extension modules, whatever they link. */
Strings package_modules(Host *host, const Package *package);
/* Whether it has entries, or is known to open a GPU library by name. */
bool package_uses_gpu(Host *host, const Package *package);
/* Whether it is a GPU library, and not one for drawing or video. */
bool library_is_for_computing(const char *name);
/* Whether one of its files is, or links, a vendor's library. */
bool package_has_gpu_code(Host *host, const Package *package);
/* The build string of conda's package of this name in the same prefix, such as "cpu_mkl_0"; or NULL. */
const char *conda_build_of(Host *host, const Package *package, const char *name);
/* The CUDA release that it was built for, such as "12.1" or "12", or NULL. */
const char *package_cuda_release(Host *host, const Package *package);
