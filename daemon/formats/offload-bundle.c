/* As clang/docs/ClangOffloadBundler.rst in LLVM has it:
 *
 *   bundle       0: magic   24: u64 number of entries, which follow
 *   entry        0: u64 offset of its code   8: u64 size of that   16: u64 length of its id, which follows
 *   compressed   0: "CCOB"   4: u16 version   6: u16 method   8: whole size, size once unpacked, u64 hash
 *
 * Those two sizes take 32 bits in version 2, and 64 in version 3. Version 1 lacks the first. */
#include "formats/offload-bundle.h"

#include "base/text.h"
#include "formats/unpack.h"

#define PLAIN_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_MAGIC "CCOB"

enum {
    COUNT_AT = sizeof(PLAIN_MAGIC) - 1,
    ENTRY_HEADER_BYTES = 24,
    METHOD_ZLIB = 0,
    METHOD_ZSTD = 1,
    /* An entry takes about 60. */
    HEAD_BYTES = 16 << 10,
    /* zstd yields nothing before the end of its first block, of up to 128 KiB. */
    PACKED_BYTES_MAX = 132 << 10,
    /* A bundle takes up to three. */
    READS_MAX = 16384,
    TARGETS_MAX = 256,
    TARGET_LENGTH_MAX = 64,
};

Fatbin offload_bundles_open(Reader *reader) {
    return fatbin_open_section(reader, ".hip_fatbin");
}

static Span read_at(Fatbin *section, uint64_t offset, void *buffer, size_t size) {
    if (section->n_reads++ >= READS_MAX || offset >= section->end)
        return (Span){0};
    return reader_read(section->reader, offset, buffer, MIN(size, section->end - offset));
}

bool offload_targets_add(Arena *arena, Strings *targets, Span name) {
    char target[TARGET_LENGTH_MAX + 1] = "";
    if (name.size == 0 || name.size > TARGET_LENGTH_MAX || targets->n >= TARGETS_MAX)
        return false;
    memcpy(target, name.data, name.size);
    if (strspn(target, "abcdefghijklmnopqrstuvwxyz" DIGITS ":+-") != name.size)
        return false;
    if (!strings_contain(*targets, target))
        VEC_PUSH(arena, *targets, arena_strdup(arena, target));
    return true;
}

/* An id is KIND-TRIPLE-TARGET, such as hipv4-amdgcn-amd-amdhsa--gfx906:xnack-. Returns whether it is known.
 */
static bool add_target(Arena *arena, Span id, Strings *targets) {
    if (span_starts_with(id, "host-"))
        return true;
    Span rest = span_after(id, "-amdhsa-");
    return offload_targets_add(arena, targets, span_starts_with(rest, "-") ? span_from(rest, 1) : rest);
}

/* Returns the bundle's size, or 0 if it is damaged. */
static uint64_t read_entries(Fatbin *section, Span head, Arena *arena, Strings *targets) {
    uint64_t at = COUNT_AT + sizeof(uint64_t);
    if (!span_starts_with(head, PLAIN_MAGIC) || head.size < at)
        return 0;
    uint64_t end = 0;
    for (uint64_t n = span_integer(head, COUNT_AT, 8, false); n > 0; n--) {
        uint64_t offset = span_integer(head, at, 8, false);
        uint64_t size = span_integer(head, at + 8, 8, false);
        uint64_t length = span_integer(head, at + 16, 8, false);
        if (!span_holds(head, at + ENTRY_HEADER_BYTES, length) || size > UINT64_MAX - offset)
            return 0;
        section->incomplete |= !add_target(arena, span_slice(head, at + ENTRY_HEADER_BYTES, length), targets);
        at += ENTRY_HEADER_BYTES + length;
        end = MAX(end, offset + size);
    }
    return MAX(end, at);
}

static uint64_t read_compressed(Fatbin *section, Span header, Arena *arena, Strings *targets) {
    static const uint64_t header_sizes[] = {0, 20, 24, 32};
    uint64_t version = span_integer(header, 4, 2, false);
    uint64_t method = span_integer(header, 6, 2, false);
    if (version == 0 || version >= ARRAY_SIZE(header_sizes) || method > METHOD_ZSTD)
        return 0;
    uint64_t size =
        version == 1 ? section->end - section->next : span_integer(header, 8, version == 2 ? 4 : 8, false);
    if (size <= header_sizes[version])
        return 0;
    /* There is no telling where the next one starts. */
    section->incomplete |= version == 1;

    _cleanup_(arena_done) Arena scratch = {0};
    size_t wanted = MIN(size - header_sizes[version], PACKED_BYTES_MAX);
    Span packed =
        read_at(section, section->next + header_sizes[version], arena_alloc(&scratch, wanted, 1), wanted);
    Span head = (method == METHOD_ZLIB ? unpack_zlib_start : unpack_zstd_start)(
        packed, arena_alloc(&scratch, HEAD_BYTES, 1), HEAD_BYTES);
    return read_entries(section, head, arena, targets) > 0 ? size : 0;
}

bool offload_bundle_next(Fatbin *section, Arena *arena, Strings *targets) {
    unsigned char buffer[HEAD_BYTES];
    while (section->next < section->end) {
        Span head = read_at(section, section->next, buffer, sizeof(buffer));
        /* The linker pads between bundles. */
        size_t padding = 0;
        while (padding < head.size && head.data[padding] == 0)
            padding++;
        section->next += padding;
        if (padding > 0)
            continue;

        uint64_t size = span_starts_with(head, COMPRESSED_MAGIC)
                            ? read_compressed(section, head, arena, targets)
                            : read_entries(section, head, arena, targets);
        if (size > 0 && size <= section->end - section->next) {
            section->next += size;
            return true;
        }
        section->incomplete = true;
        section->next = section->end;
    }
    return false;
}
