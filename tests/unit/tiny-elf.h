/* ELF files that have linking tables and no code. */
#pragma once

#include "support.h"

/* Lists are separated by commas. Any field may be left out. */
typedef struct ElfRecipe {
    const char *soname;
    const char *needs;
    const char *run_path;
    const char *defines;
    const char *uses;             /* bound at load */
    const char *provides_version; /* one */
    const char *needs_version;    /* one, of the first library that it needs */
    const char *interpreter;      /* makes it a program */
    bool is_for_other_processor;
    bool ignores_default_directories;
    bool has_executable_stack;
    bool has_large_static_tls;
} ElfRecipe;

/* For this machine. Skips the test unless that has 64 bits. */
Span tiny_elf(const ElfRecipe *recipe);
