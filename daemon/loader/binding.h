/* Symbol versions and symbols: whether each object finds what it was linked against. */
#pragma once

#include "loader/process.h"

/* Checks the members of the closure that no earlier load has, and adds to the load's failures. Of a load
 * that is only unrecorded, it checks the versions that are needed of the libraries that were found. */
void bind_load(const Process *process, Load *load);

/* Whether all that is wrong with it is that a snapshot holds no tables of some library. */
bool load_is_only_unrecorded(const Load *load);

/* Whether the file would satisfy a reference to this symbol, with this version or with none (NULL). */
bool provides_symbol(const ElfFile *elf, SymbolName name, const char *version);
bool provides_version(const ElfFile *elf, const char *version);
