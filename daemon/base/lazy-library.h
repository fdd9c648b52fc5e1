/* Libraries that are opened at first use. Few questions need one, so gpulibd starts sooner without them, and
 * also on a host that lacks them.
 *
 *     if (!LAZY(LIBYAML, yaml_parser_initialize))
 *         return -ENOPKG;
 *     LAZY(LIBYAML, yaml_parser_initialize)(&parser);
 *
 * One such test covers all of a library's functions that are as old as the one that is tested. */
#pragma once

#define LIBARCHIVE "libarchive.so.13"
#define LIBKMOD "libkmod.so.2"
#define LIBSYSTEMD "libsystemd.so.0"
#define LIBYAML "libyaml-0.so.2"
#define LIBZ "libz.so.1"
#define LIBZSTD "libzstd.so.1"

/* The function, with the type that its header declares; or NULL, if the host lacks it or its library. */
#define LAZY_OF_HOST(soname, function)                                                                       \
    ((typeof(&function))({                                                                                   \
        static void *found;                                                                                  \
        lazy_function(&found, soname, #function);                                                            \
    }))

/* The same, but the portable build links the library in. meson.build has to name its archive. */
#ifdef GPULIB_PORTABLE
#define LAZY(soname, function) ({ &function; })
#else
#define LAZY(soname, function) LAZY_OF_HOST(soname, function)
#endif

/* libarchive is linked in wherever there is an archive of it. The shared one needs libstdc++ by way of
 * libxml2 and ICU, and so fails on some of the very hosts that a snapshot is wanted of. */
#ifdef GPULIB_STATIC_LIBARCHIVE
#define ARCHIVE(function) ({ &archive_##function; })
#else
#define ARCHIVE(function) LAZY_OF_HOST(LIBARCHIVE, archive_##function)
#endif

/* A failure is not kept, since the library may be installed while the service runs. */
void *lazy_function(void **found, const char *soname, const char *name);
