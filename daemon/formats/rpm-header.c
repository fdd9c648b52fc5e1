/* A header is two counts, a table of entries, and the data that they point into, all big-endian. The numbers
 * are those of rpmtag.h and rpmfiles.h in rpm's source, checked on 2026-12-31. */
#include "formats/rpm-header.h"

enum {
    INTRO_BYTES = 8,
    ENTRY_BYTES = 16,
    ENTRIES_MAX = 0xffff,
    FIELD_BYTES_MAX = 64 << 20,
    TEXT_BYTES_MAX = 1024,
    PATH_BYTES_MAX = 4096,
    FILES_KEPT_MAX = 4096,

    TAG_NAME = 1000,
    TAG_VERSION = 1001,
    TAG_RELEASE = 1002,
    TAG_EPOCH = 1003,
    TAG_INSTALLTIME = 1008,
    TAG_ARCH = 1022,
    TAG_FILESTATES = 1029,
    TAG_FILEFLAGS = 1037,
    TAG_DIRINDEXES = 1116,
    TAG_BASENAMES = 1117,
    TAG_DIRNAMES = 1118,

    STATE_NORMAL = 0,
    STATE_NETSHARED = 3,
    FLAG_GHOST = 1 << 6,
};

typedef struct Parser {
    Arena *scratch;
    Reader *reader;
    Span entries;
    uint64_t data_size;
    bool is_damaged;
} Parser;

typedef struct Field {
    Span bytes;
    uint64_t count;
} Field;

static uint64_t word(Span bytes, uint64_t position) {
    return span_integer(bytes, 4 * position, 4, true);
}

static Span read_exactly(Parser *parser, uint64_t offset, size_t size) {
    Span bytes = reader_read(parser->reader, offset, arena_alloc(parser->scratch, size, 1), size);
    parser->is_damaged |= bytes.size != size;
    return bytes;
}

/* An entry does not tell the size of its texts, so its data is taken to go on until another's starts. The
 * last entry of a tag counts: rpm appends those that it changes when it installs. */
static Field field_of(Parser *parser, uint64_t tag, size_t size_max) {
    Span entry = {0};
    for (size_t at = 0; at < parser->entries.size; at += ENTRY_BYTES)
        if (word(span_from(parser->entries, at), 0) == tag)
            entry = span_from(parser->entries, at);
    uint64_t start = word(entry, 2);
    uint64_t end = parser->data_size;
    parser->is_damaged |= entry.size > 0 && start >= end;
    if (entry.size == 0 || parser->is_damaged)
        return (Field){0};

    for (size_t at = 0; at < parser->entries.size; at += ENTRY_BYTES) {
        uint64_t other = word(span_from(parser->entries, at), 2);
        end = other > start ? MIN(end, other) : end;
    }
    return (Field){
        read_exactly(parser, INTRO_BYTES + parser->entries.size + start, MIN(end - start, size_max)),
        word(entry, 3)};
}

static const char *text_of(Parser *parser, uint64_t tag) {
    return span_string(field_of(parser, tag, TEXT_BYTES_MAX).bytes, 0);
}

/* Returns the next text of an array, and steps over it. */
static const char *take_text(Parser *parser, Span *rest) {
    const char *text = span_string(*rest, 0);
    parser->is_damaged |= !text;
    *rest = text ? span_from(*rest, strlen(text) + 1) : (Span){0};
    return text ?: "";
}

typedef struct Match {
    size_t position;
    const char *name;
} Match;

typedef VEC(Match) Matches;

static Matches matching_files(Parser *parser, const RpmFileFilter *wanted) {
    Field names = field_of(parser, TAG_BASENAMES, FIELD_BYTES_MAX);
    Matches matches = {0};
    for (size_t i = 0; i < names.count && !parser->is_damaged; i++) {
        const char *name = take_text(parser, &names.bytes);
        if (string_map_get(&wanted->names, name) || (wanted->part && strstr(name, wanted->part)))
            VEC_PUSH(parser->scratch, matches, (Match){i, name});
        parser->is_damaged |= matches.n > FILES_KEPT_MAX;
    }
    return matches;
}

static void add_files(Arena *arena, Parser *parser, Matches matches, RpmHeader *header) {
    Span states = field_of(parser, TAG_FILESTATES, FIELD_BYTES_MAX).bytes;
    Span flags = field_of(parser, TAG_FILEFLAGS, FIELD_BYTES_MAX).bytes;
    Span indexes = field_of(parser, TAG_DIRINDEXES, FIELD_BYTES_MAX).bytes;
    Field names = field_of(parser, TAG_DIRNAMES, FIELD_BYTES_MAX);
    Strings directories = {0};
    while (directories.n < names.count && !parser->is_damaged) {
        const char *directory = take_text(parser, &names.bytes);
        parser->is_damaged |= *directory != '/' || strlen(directory) > PATH_BYTES_MAX;
        VEC_PUSH(parser->scratch, directories, directory);
    }

    FOR_EACH (match, matches) {
        uint64_t directory = word(indexes, match.position);
        uint64_t state = span_integer(states, match.position, 1, true);
        parser->is_damaged |= directory >= directories.n || !span_holds(indexes, 4 * match.position, 4);
        if (!parser->is_damaged && (state == STATE_NORMAL || state == STATE_NETSHARED))
            VEC_PUSH(arena, header->files,
                     (RpmFile){arena_printf(arena, "%s%s", directories.items[directory], match.name),
                               word(flags, match.position) & FLAG_GHOST});
    }
}

bool rpm_header_parse(Arena *arena, Reader *reader, const RpmFileFilter *wanted, RpmHeader *ret) {
    _cleanup_(arena_done) Arena scratch = {0};
    Parser parser = {&scratch, reader};
    Span intro = read_exactly(&parser, 0, INTRO_BYTES);
    parser.data_size = word(intro, 1);
    if (word(intro, 0) > ENTRIES_MAX ||
        INTRO_BYTES + word(intro, 0) * ENTRY_BYTES + parser.data_size > reader->size)
        return false;
    parser.entries = read_exactly(&parser, INTRO_BYTES, word(intro, 0) * ENTRY_BYTES);

    const char *name = text_of(&parser, TAG_NAME);
    const char *version = text_of(&parser, TAG_VERSION);
    const char *release = text_of(&parser, TAG_RELEASE);
    if (is_empty(name) || !version || !release)
        return false;
    Field epoch = field_of(&parser, TAG_EPOCH, 4);
    const char *prefix = epoch.count ? arena_printf(&scratch, "%u:", (unsigned)word(epoch.bytes, 0)) : "";
    RpmHeader header = {arena_strdup(arena, name), arena_printf(arena, "%s%s-%s", prefix, version, release),
                        arena_strdup(arena, text_of(&parser, TAG_ARCH) ?: "")};
    header.installed = (int64_t)word(field_of(&parser, TAG_INSTALLTIME, 4).bytes, 0);

    Matches matches = wanted->names.n > 0 || wanted->part ? matching_files(&parser, wanted) : (Matches){0};
    if (matches.n > 0)
        add_files(arena, &parser, matches, &header);
    if (!parser.is_damaged)
        *ret = header;
    return !parser.is_damaged;
}
