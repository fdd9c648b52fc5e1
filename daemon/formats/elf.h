/* An ELF file as the loader sees it: through its program headers, never its sections, which a file that loads
 * may lack. Any class, byte order and machine is read. Only the tables are read, so the cost follows the
 * number of symbols and not the size of the file, and nothing is mapped, so a file that shrinks cannot kill
 * us. */
#pragma once

#include <elf.h>

#include "base/reader.h"
#include "base/text.h"
#include "formats/architecture.h"

typedef enum ElfDepth {
    ELF_HEADERS, /* all but `symbols` */
    ELF_SYMBOLS,
} ElfDepth;

typedef enum ElfDefect {
    ELF_SOUND,
    ELF_NOT_ELF,
    ELF_BAD_HEADER,
    ELF_CUT_SHORT,
    ELF_NO_SEGMENTS,
    ELF_BAD_TABLES,
    ELF_OVERSIZED, /* beyond our limits, which says nothing against the file */
} ElfDefect;

typedef enum SymbolUse {
    USED_LAZILY = 1 << 0, /* by a call through the PLT, which may be bound at its first use */
    USED_AT_LOAD = 1 << 1,
    USED_AS_COPY = 1 << 2, /* a program's own copy of a library's variable */
} SymbolUse;

enum {
    VERSION_INDEX_MASK = 0x7fff,
    VERSION_HIDDEN = 0x8000,
};

typedef struct ElfSymbol {
    const char *name;
    uint32_t size;
    uint16_t version; /* an index into `versions`, perhaps with VERSION_HIDDEN */
    uint8_t type;
    uint8_t uses; /* SymbolUse bits */
    bool defined;
    bool exported; /* defined in a way that can satisfy another object */
    bool weak;
    bool local;
} ElfSymbol;

typedef struct ElfVersion {
    const char *name;
    const char *file; /* the library that it is needed from; NULL if this file defines it */
    bool weak;
    bool base; /* the entry that names the file itself, and versions no symbol */
} ElfVersion;

typedef struct ElfHashTable {
    bool gnu;
    const uint32_t *buckets;
    uint32_t n_buckets;
    const uint32_t *chains; /* chains[0] belongs to symbol first_hashed */
    const uint32_t *links;  /* in a table of our own making: the next symbol of each one's chain */
    uint32_t first_hashed;
    uint32_t end_hashed;
    /* The GNU table's Bloom filter, in words of the file's class; NULL if it cannot be used. */
    const void *filter;
    uint32_t filter_mask;
    uint32_t filter_shift;
} ElfHashTable;

typedef struct ElfSymbols {
    VEC(ElfSymbol) table;
    VEC(ElfVersion) versions; /* by index; an unused one has no name */
    bool has_version_table;
    bool defines_versions;
    bool own_tls_is_static; /* it reaches its own thread-local data by a fixed offset */
    ElfHashTable hash;
} ElfSymbols;

typedef struct ElfNeed {
    const char *name;
    int64_t tag; /* DT_NEEDED, DT_FILTER or DT_AUXILIARY */
} ElfNeed;

typedef struct ElfFile {
    ElfDepth depth;
    ElfDefect defect; /* if set, the fields that were read before it showed are still valid */
    Span head;        /* the first bytes, whatever the file is */
    uint64_t size;
    uint64_t size_promised; /* by its program headers */
    bool cut_in_segment;    /* those are whole, so the loader maps it */

    unsigned char elf_class;
    unsigned char byte_order;
    uint16_t type;
    uint16_t machine;
    const Architecture *architecture; /* NULL if it is not in our table */

    const char *interpreter;
    bool executable_stack;
    uint64_t tls_size;
    uint32_t isa_needed;               /* GNU_PROPERTY_X86_ISA_1_* bits */
    const char *oldest_kernel;         /* from the ABI tag */
    const char *forward_compatibility; /* the JSON in NVIDIA's note */

    bool dynamic;
    const char *soname;
    const char *rpath; /* NULL where there is a runpath, as for the loader */
    const char *runpath;
    VEC(ElfNeed) needs;
    uint64_t flags_1; /* DF_1_* */
    bool bind_now;
    bool has_debug_entry;

    ElfSymbols symbols;
} ElfFile;

/* Always returns a file. What is wrong with it is a result, in `defect`, unless the reader has met an error.
 */
const ElfFile *elf_parse(Arena *arena, Reader *reader, ElfDepth depth);

/* Its RUNPATH or RPATH, with this directory for $ORIGIN and no other token expanded. "" if it has none. */
const char *run_path_at(Arena *arena, const ElfFile *elf, const char *origin);
/* `elf` may be NULL. */
bool elf_needs(const ElfFile *elf, const char *name);
bool elf_is_program(const ElfFile *elf);
const char *elf_architecture_name(Arena *arena, const ElfFile *elf);
/* The version that a symbol has or asks for, or NULL. */
const ElfVersion *elf_symbol_version(const ElfFile *elf, const ElfSymbol *symbol);

/* Finds the symbols of one name through the file's hash table. Start with a zeroed cursor. */
typedef struct ElfCursor {
    uint32_t next;
    uint32_t steps;
} ElfCursor;

typedef struct SymbolName {
    const char *text;
    uint32_t gnu_hash;
} SymbolName;

SymbolName symbol_name(const char *text);
const ElfSymbol *elf_next_symbol(const ElfFile *elf, SymbolName name, ElfCursor *cursor);
bool elf_exports(const ElfFile *elf, const char *name);
