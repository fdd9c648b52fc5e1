#include "catalog/base-libraries.h"

#include <stddef.h>

/* What a manylinux_2_37 wheel may link, checked on 2026-12-31 against pypa/auditwheel 2d1ad6396b
 * (src/auditwheel/policy/manylinux-policy.json); and then GCC's runtimes for OpenMP and Fortran. */
const char *const base_libraries[] = {"libc.so.6",        "libm.so.6",           "libmvec.so.1",
                                      "libdl.so.2",       "libpthread.so.0",     "librt.so.1",
                                      "libutil.so.1",     "libanl.so.1",         "libnsl.so.1",
                                      "libresolv.so.2",   "libgcc_s.so.1",       "libstdc++.so.6",
                                      "libatomic.so.1",   "libz.so.1",           "libexpat.so.1",
                                      "libGL.so.1",       "libX11.so.6",         "libXext.so.6",
                                      "libXrender.so.1",  "libICE.so.6",         "libSM.so.6",
                                      "libglib-2.0.so.0", "libgobject-2.0.so.0", "libgthread-2.0.so.0",
                                      "libgomp.so.1",     "libgfortran.so.5",    NULL};
