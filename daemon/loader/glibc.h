/* One particular ld.so, glibc's as a rule, on this processor: its built-in directories and the rules of its
 * release. */
#pragma once

#include "formats/ld-cache.h"
#include "loader/library.h"
#include "loader/processor.h"

/* The releases (2.NN) in which the loader's behaviour changed. */
enum {
    GLIBC_HAS_HWCAPS_DIRECTORIES = 33,
    GLIBC_IGNORES_ABI_TAG = 36,
    GLIBC_DROPS_LEGACY_DIRECTORIES = 37,
    GLIBC_ASSUMES_LIBC6 = 37,
    GLIBC_SKIPS_ENOTDIR = 39,
    GLIBC_IGNORES_DPKG_FILES = 39,
    GLIBC_REFUSES_EXECUTABLE_STACK = 41,
    GLIBC_BINDS_WITHOUT_VERSIONS = 41,
};

enum {
    CACHE_FLAG_ELF = 1, /* on a library that does not link libc */
    CACHE_FLAG_LIBC6 = 3,
};

typedef struct Glibc {
    const Architecture *architecture;
    Library file;    /* ld.so itself; it may be missing */
    bool musl;       /* then musl.h has its rules, and of the fields below only the directories count */
    bool recognised; /* if not, the fields below are those of a typical glibc */
    unsigned minor;
    bool debian; /* or a derivative, which carry a patch to the order of the header checks */
    Strings default_directories;
    const char *lib;
    const char *cache_path;
    Processor processor;
    Strings subdirectories; /* tried within each directory, before the directory itself */
} Glibc;

const Glibc *glibc_at(Host *host, const char *interpreter, const Architecture *architecture);
/* The loader of a plain program of this architecture. */
const Glibc *glibc_for(Host *host, const Architecture *architecture);
bool glibc_is_below_default_directory(const Glibc *glibc, const char *path);

/* Of a cache's entries for one name, the one that the loader would try, or NULL. */
const LdCacheEntry *glibc_choose_entry(const Glibc *glibc, LdCache named);
