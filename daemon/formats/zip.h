/* The members of a zip archive, such as a wheel, by its central directory. */
#pragma once

#include "base/reader.h"
#include "base/vec.h"

typedef struct ZipMember {
    const char *name;
    unsigned method;
    uint64_t size;
    uint64_t packed_size;
    uint64_t header_offset;
} ZipMember;

typedef struct Zip {
    bool is_sound; /* its whole directory was read. A download that was cut short has none */
    VEC(ZipMember) members;
} Zip;

Zip zip_parse(Arena *arena, Reader *reader);
/* Allocates member->size bytes, so the caller caps that. The data is NULL if it cannot be unpacked. */
Span zip_unpack(Arena *arena, Reader *reader, const ZipMember *member);

/* A line for each member, which a snapshot keeps in the archive's place. A line break in a name becomes "?".
 */
const char *zip_to_text(Arena *arena, Zip zip);
/* Takes any text. Returns false for one that no archive would have given. */
bool zip_from_text(Arena *arena, const char *text, Zip *ret);
