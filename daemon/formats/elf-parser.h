/* The state of one parse, shared by the elf*.c files alone. */
#pragma once

#include <gelf.h>

#include "formats/elf.h"

enum {
    ELF_TABLE_BYTES_MAX = 128 << 20,
    ELF_STRING_BYTES_MAX = 64 << 10,
    ELF_SYMBOLS_MAX = 2 << 20,
};

/* Records of the file's class, in our byte order. */
typedef struct ElfTable {
    const unsigned char *data; /* NULL if there is none */
    size_t n;
    size_t size;
    bool is_wide;
} ElfTable;

/* TABLE_FIELD(table, 3, Sym, st_name) */
#define TABLE_FIELD(table, index, Type, field)                                                               \
    ((table).is_wide ? ((const Elf64_##Type *)(table).data)[index].field                                     \
                     : ((const Elf32_##Type *)(table).data)[index].field)

typedef struct ElfParser {
    Arena *arena;
    Arena scratch; /* for the tables that the result does not point into */
    Reader *reader;
    ElfFile *elf;
    VEC(GElf_Phdr) loads;
    VEC(GElf_Dyn) dynamic;
    Span last_strings; /* the piece of the string table that was read last */
    uint64_t last_strings_offset;
    unsigned n_note_segments;
    size_t string_bytes; /* that parser_string() has returned */
} ElfParser;

/* Records the first defect, and returns false. */
bool parser_reject(ElfParser *parser, ElfDefect defect);
/* The value of the last entry with this tag, or 0. */
uint64_t parser_tag(const ElfParser *parser, int64_t tag);
/* How many bytes the file holds from this address to the end of its segment. */
uint64_t parser_room(const ElfParser *parser, uint64_t address);
size_t parser_record_size(const ElfParser *parser, Elf_Type type);
/* `count` records at an address; a version table is counted in bytes. Empty after rejecting the file. */
ElfTable parser_table(ElfParser *parser, Arena *arena, uint64_t address, uint64_t count, Elf_Type type);
/* Up to `size` bytes at an address, in the arena. */
Span parser_bytes(ElfParser *parser, uint64_t address, uint64_t size);
/* The same two at an offset in the file. */
ElfTable parser_table_at(ElfParser *parser, Arena *arena, uint64_t offset, size_t size, Elf_Type type);
Span parser_bytes_at(ElfParser *parser, uint64_t offset, size_t size);
/* An entry of the string table. NULL after rejecting the file. */
const char *parser_string(ElfParser *parser, uint64_t offset);

/* Sets what follows from its head. */
ElfDefect elf_identify(ElfFile *elf);
void read_notes(ElfParser *parser, const GElf_Phdr *segment);
bool read_hash_table(ElfParser *parser);
/* For symbols that come without one. It finds those for which `hashed` is set. */
void make_hash_table(Arena *arena, ElfSymbols *symbols, const bool *hashed);
/* For one who goes through all names, and is at this one. They lie in no order, and each would miss the
 * cache. */
void prefetch_name(const ElfSymbols *symbols, size_t index);
bool read_symbols(ElfParser *parser);
