/* The state of one parse, shared by the elf*.c files alone. */
#pragma once

#include <gelf.h>

#include "formats/elf.h"

enum {
    ELF_TABLE_BYTES_MAX = 128 << 20,
    ELF_STRING_BYTES_MAX = 64 << 10,
};

typedef struct ElfReader {
    Arena *arena;
    int fd;
    Elf *handle;
    ElfFile *elf;
    VEC(GElf_Phdr) loads;
    VEC(GElf_Dyn) dynamic;
    Span last_strings; /* the piece of the string table that was read last */
    uint64_t last_strings_offset;
    unsigned n_note_segments;
    size_t string_bytes; /* that reader_string() has returned */
} ElfReader;

/* Records the first defect, and returns false. */
bool reader_reject(ElfReader *reader, ElfDefect defect);
/* The value of the last entry with this tag, or 0. */
uint64_t reader_tag(const ElfReader *reader, int64_t tag);
/* How many bytes the file holds from this address to the end of its segment. */
uint64_t reader_room(const ElfReader *reader, uint64_t address);
/* `count` records at an address, in our byte order. NULL after rejecting the file. */
Elf_Data *reader_table(ElfReader *reader, uint64_t address, uint64_t count, Elf_Type type);
/* Up to `size` bytes at an address, in the arena. */
Span reader_bytes(ElfReader *reader, uint64_t address, uint64_t size);
/* An entry of the string table. NULL after rejecting the file. */
const char *reader_string(ElfReader *reader, uint64_t offset);

void read_notes(ElfReader *reader, const GElf_Phdr *segment);
bool read_hash_table(ElfReader *reader);
bool read_symbols(ElfReader *reader);
