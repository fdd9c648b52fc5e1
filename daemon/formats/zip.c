/* The layout is that of PKWARE's APPNOTE.TXT. All integers are little-endian. */
#include "formats/zip.h"

#include <inttypes.h>

#include "base/text.h"
#include "formats/unpack.h"

/* The last line of the text. */
#define SOUND "end"
#define DAMAGED "damaged"

enum {
    END_BYTES = 22,
    COMMENT_BYTES_MAX = 0xffff,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    ENTRY_BYTES = 46,
    LOCAL_HEADER_BYTES = 30,
    EXTRA_ZIP64 = 1,
    METHOD_STORED = 0,
    METHOD_DEFLATED = 8,
    /* PyTorch's wheel has 1.5 MB. */
    DIRECTORY_BYTES_MAX = 32 << 20,
};

static uint64_t integer(Span bytes, uint64_t offset, size_t width) {
    return span_integer(bytes, offset, width, false);
}

/* Empty unless all of it is there. */
static Span read_exactly(Arena *arena, Reader *reader, uint64_t offset, uint64_t size) {
    if (offset > reader->size || size > reader->size - offset)
        return (Span){0};
    Span bytes = reader_read(reader, offset, arena_alloc(arena, size + 1, 1), size);
    return bytes.size == size ? bytes : (Span){0};
}

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

static Extent find_directory(Arena *arena, Reader *reader) {
    uint64_t size = MIN(reader->size, LOCATOR_BYTES + END_BYTES + COMMENT_BYTES_MAX);
    Span tail = read_exactly(arena, reader, reader->size - size, size);
    for (size_t left = END_BYTES; left <= tail.size; left++) {
        size_t at = tail.size - left;
        Span end = span_from(tail, at);
        if (!span_starts_with(end, "PK\5\6") || END_BYTES + integer(end, 20, 2) != left)
            continue;
        Span locator = at >= LOCATOR_BYTES ? span_from(tail, at - LOCATOR_BYTES) : (Span){0};
        if (!span_starts_with(locator, "PK\6\7"))
            return (Extent){integer(end, 16, 4), integer(end, 12, 4)};
        Span end64 = read_exactly(arena, reader, integer(locator, 8, 8), END64_BYTES);
        return (Extent){integer(end64, 48, 8), integer(end64, 40, 8)};
    }
    return (Extent){0};
}

/* The extra field holds, in this order, each number that did not fit its own. */
static void widen(ZipMember *member, Span extra) {
    while (extra.size >= 4 && integer(extra, 0, 2) != EXTRA_ZIP64)
        extra = span_from(extra, 4 + integer(extra, 2, 2));
    uint64_t *const numbers[] = {&member->size, &member->packed_size, &member->header_offset};
    uint64_t at = 4;
    FOR_ROWS (number, numbers) {
        if (**number == UINT32_MAX) {
            **number = integer(extra, at, 8);
            at += 8;
        }
    }
}

Zip zip_parse(Arena *arena, Reader *reader) {
    _cleanup_(arena_done) Arena scratch = {0};
    Extent extent = find_directory(&scratch, reader);
    Span rest = read_exactly(&scratch, reader, extent.offset, MIN(extent.size, DIRECTORY_BYTES_MAX));
    Zip zip = {0};
    while (span_starts_with(rest, "PK\1\2")) {
        uint64_t name_size = integer(rest, 28, 2);
        uint64_t extra_size = integer(rest, 30, 2);
        uint64_t size = ENTRY_BYTES + name_size + extra_size + integer(rest, 32, 2);
        if (!span_holds(rest, 0, size))
            return zip;
        ZipMember member = {arena_strndup(arena, (const char *)rest.data + ENTRY_BYTES, name_size),
                            (unsigned)integer(rest, 10, 2), integer(rest, 24, 4), integer(rest, 20, 4),
                            integer(rest, 42, 4)};
        widen(&member, span_slice(rest, ENTRY_BYTES + name_size, extra_size));
        VEC_PUSH(arena, zip.members, member);
        rest = span_from(rest, size);
    }
    zip.is_sound = zip.members.n > 0 && rest.size == 0 && extent.size <= DIRECTORY_BYTES_MAX;
    return zip;
}

Span zip_unpack(Arena *arena, Reader *reader, const ZipMember *member) {
    _cleanup_(arena_done) Arena scratch = {0};
    Span header = read_exactly(&scratch, reader, member->header_offset, LOCAL_HEADER_BYTES);
    if (!span_starts_with(header, "PK\3\4"))
        return (Span){0};
    uint64_t offset =
        member->header_offset + LOCAL_HEADER_BYTES + integer(header, 26, 2) + integer(header, 28, 2);
    if (member->method == METHOD_STORED)
        return read_exactly(arena, reader, offset, member->size);
    /* Deflating never doubles a file. */
    if (member->method != METHOD_DEFLATED || member->packed_size / 2 > member->size + LOCAL_HEADER_BYTES)
        return (Span){0};
    Span packed = read_exactly(&scratch, reader, offset, member->packed_size);
    return packed.data ? unpack_deflated(packed, arena_alloc(arena, member->size + 1, 1), member->size)
                       : (Span){0};
}

const char *zip_to_text(Arena *arena, Zip zip) {
    Buffer text = {0};
    FOR_EACH (member, zip.members) {
        _cleanup_(arena_done) Arena scratch = {0};
        buffer_add(arena, &text,
                   arena_printf(&scratch, "%u %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", member.method,
                                member.size, member.packed_size, member.header_offset,
                                text_replace(&scratch, member.name, "\n", "?")));
    }
    buffer_add(arena, &text, zip.is_sound ? SOUND : DAMAGED);
    return buffer_text(&text);
}

/* Returns what follows the number and its blank, or NULL. */
static const char *take_number(const char *text, uint64_t *ret) {
    char *end = NULL;
    *ret = text && is_digit(*text) ? strtoull(text, &end, 10) : 0;
    return end ? starts_with(end, " ") : NULL;
}

bool zip_from_text(Arena *arena, const char *text, Zip *ret) {
    *ret = (Zip){0};
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        ZipMember member = {0};
        uint64_t method;
        uint64_t *const numbers[] = {&method, &member.size, &member.packed_size, &member.header_offset};
        FOR_ROWS (number, numbers)
            text = take_number(text, *number);
        if (!text || end - text > UINT16_MAX || ret->members.n >= DIRECTORY_BYTES_MAX / ENTRY_BYTES)
            return false;
        member.method = (unsigned)method;
        member.name = arena_strndup(arena, text, (size_t)(end - text));
        VEC_PUSH(arena, ret->members, member);
    }
    ret->is_sound = streq(text, SOUND);
    return ret->is_sound || streq(text, DAMAGED);
}
