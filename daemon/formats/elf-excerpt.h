/* What elf_parse() has found, as bytes that a snapshot keeps in the file's place. They hold no code, no
 * address and no relocation. Each excerpt is a line of JSON, and then binary data. */
#pragma once

#include "formats/elf.h"

#define ELF_EXCERPTS "elf "
#define ELF_HEADERS_EXCERPT ELF_EXCERPTS "headers"
#define ELF_SYMBOLS_EXCERPT ELF_EXCERPTS "symbols"

/* Of a file that was parsed to ELF_HEADERS, and to ELF_SYMBOLS. */
Span elf_pack_headers(Arena *arena, const ElfFile *elf);
Span elf_pack_symbols(Arena *arena, const ElfFile *elf);

/* These take any bytes, and give NULL for those that no file would have given. The results point into them.
 */
const ElfFile *elf_unpack_headers(Arena *arena, Span bytes);
const ElfFile *elf_unpack_symbols(Arena *arena, const ElfFile *headers, Span bytes);
