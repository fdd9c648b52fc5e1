/* libkmod, in a child. It unpacks a module of a hundred megabytes into memory, maps files that may shrink,
 * and brings a crypto library along; none of that belongs in the daemon. Each returns false if the child
 * failed, as it does where libkmod is not installed. */
#pragma once

#include "base/macros.h"

typedef struct KmodFile {
    char version[64];
    char license[64];
    bool has_signature;
} KmodFile;

bool kmod_read_file(const char *path, KmodFile *ret);

typedef struct KmodRules {
    bool blacklisted;
    bool install_does_nothing;
    bool aliased_to_nothing;
} KmodRules;

bool kmod_read_rules(const char *const *directories, const char *name, KmodRules *ret);
