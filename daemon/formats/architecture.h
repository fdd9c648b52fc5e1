/* What differs between processors: ELF identity, the loader's path, cache flags and relocation numbers. */
#pragma once

#include "base/macros.h"

typedef struct Architecture {
    const char *name;
    const char *const *aliases;
    unsigned char elf_class;
    unsigned char byte_order;
    uint16_t machine;
    const char *interpreter;
    const char *debian_name;
    const char *companion; /* the 32-bit architecture that its kernels usually run too */
    int32_t cache_flags;
    bool stack_executable_by_default; /* in a file without PT_GNU_STACK */
    uint32_t jump_slot_relocation;
    uint32_t copy_relocation;
    uint32_t static_tls_relocation;
} Architecture;

/* These return NULL for one that is not in the table. */
const Architecture *architecture_by_name(const char *name);
const Architecture *architecture_by_elf(unsigned elf_class, unsigned byte_order, unsigned machine);
/* Walks the table: NULL past its end. */
const Architecture *architecture_at(size_t index);
