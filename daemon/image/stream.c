#include "image/stream.h"

#include <errno.h>

#include "base/vec.h"
#include "image/decompressor.h"
#include "image/spill.h"

/* Each packed byte earns so many unpacked ones, and no more than the allowance can be saved up. So a bomb is
 * found after that much work, however large it is and whatever precedes it. */
#define EXPANSION_MAX 100
#define ALLOWANCE_BYTES (INT64_C(1) << 30)
#define SUSPICIOUS_BYTES (INT64_C(32) << 20)
#define BOMB "unpacks to more than 100 times its size, as a decompression bomb does"

/* What may be unpacked again: so many times the first pass, and so much more. */
#define REPEATS_MAX 8
#define REPEATED_BYTES_FREE (UINT64_C(4) << 30)

enum {
    BLOCK_BYTES = 64 << 10,
    CACHED_BLOCKS = 32,
    /* 24 MiB. When they are used up, every second one goes. */
    ACCESS_POINTS_MAX = 768,
    FIRST_SPACING_BYTES = 256 << 10,
    NOT_SPILLED = -1,
};

typedef struct Block {
    const Stream *stream;
    uint64_t number;
    size_t size;
    unsigned char bytes[BLOCK_BYTES];
} Block;

/* The means to unpack one stream at a time. A layer may be compressed within a compressed archive, so there
 * are two. */
typedef struct Stage {
    Decompressor *decompressor;
    const Stream *stream; /* that the decompressor is in */
    Block *blocks[CACHED_BLOCKS];
    size_t newest;
} Stage;

struct Streams {
    Arena *arena;
    Stage stages[2];
    Spill spill;
    VEC(Stream *) compressed;
    size_t n_points;
    uint64_t spacing;
    int64_t allowance;
    uint64_t n_unpacked;
    uint64_t n_repeated;
};

struct Stream {
    Reader reader;
    Streams *streams;
    const char *problem;
    Reader *source;
    uint64_t start; /* in the source */
    Stream *below;  /* the stream that the source reads, if any */

    Compression compression;
    Stage *stage;
    uint64_t n_blocks; /* that the first pass has made so far */
    VEC(AccessPoint *) points;
    VEC(int64_t) spilled; /* the place of each block in the temporary file */
    uint64_t passed_from;
    uint64_t passed_to;
};

Streams *streams_new(Arena *arena) {
    return ARENA_NEW(arena, Streams, .arena = arena, .spacing = FIRST_SPACING_BYTES,
                     .allowance = ALLOWANCE_BYTES);
}

void streams_done(Streams *streams) {
    FOR_ROWS (stage, streams->stages)
        decompressor_free(stage->decompressor);
    FOR_EACH (stream, streams->compressed)
        FOR_EACH (point, stream->points)
            free(point);
    spill_done(&streams->spill);
}

bool stream_may_expand(Stream *stream, uint64_t size) {
    Streams *streams = stream->streams;
    streams->allowance = MAX(streams->allowance - (int64_t)MIN(size, 2 * ALLOWANCE_BYTES), -ALLOWANCE_BYTES);
    return streams->allowance >= 0;
}

static void thin_out_points(Streams *streams) {
    streams->spacing *= 2;
    FOR_EACH (stream, streams->compressed) {
        size_t n_kept = 0;
        uint64_t last = 0;
        FOR_EACH (point, stream->points) {
            if (point->offset - last < streams->spacing) {
                free(point);
                continue;
            }
            last = point->offset;
            stream->points.items[n_kept++] = point;
        }
        streams->n_points -= stream->points.n - n_kept;
        stream->points.n = n_kept;
    }
}

static void note_access_point(Stream *stream) {
    Streams *streams = stream->streams;
    uint64_t last = stream->points.n > 0 ? VEC_LAST(stream->points)->offset : 0;
    if (decompressor_offset(stream->stage->decompressor) < last + streams->spacing)
        return;
    VEC_PUSH(streams->arena, stream->points, decompressor_access_point(stream->stage->decompressor));
    streams->n_points++;
    while (streams->n_points >= ACCESS_POINTS_MAX)
        thin_out_points(streams);
}

static void spill_block(Stream *stream, const Block *block) {
    uint64_t start = block->number * BLOCK_BYTES;
    bool is_passed_over = start >= stream->passed_from && start + BLOCK_BYTES <= stream->passed_to;
    VEC_PUSH(stream->streams->arena, stream->spilled,
             is_passed_over ? NOT_SPILLED
                            : spill_append(&stream->streams->spill, (Span){block->bytes, block->size}));
}

static int fail(Stream *stream, const char *problem) {
    stream->problem = problem;
    stream->stage->stream = NULL;
    return -EBADMSG;
}

/* It spares us the rest of the allowance. Only a file that expands already is judged by its size, since one
 * in a download that was cut short is too large for the packed bytes as well. */
static bool is_bound_to_exceed(const Stream *stream) {
    uint64_t offset = decompressor_offset(stream->stage->decompressor);
    return stream->streams->allowance < ALLOWANCE_BYTES - SUSPICIOUS_BYTES && stream->passed_to > offset &&
           stream->passed_to - offset > ALLOWANCE_BYTES + EXPANSION_MAX * stream->source->size;
}

static int count_first_pass(Stream *stream, Progress progress) {
    Streams *streams = stream->streams;
    if (stream->stage == &streams->stages[0])
        streams->allowance =
            MIN(streams->allowance + EXPANSION_MAX * (int64_t)progress.n_packed, ALLOWANCE_BYTES);
    streams->n_unpacked += progress.n_unpacked;
    if (progress.is_at_access_point)
        note_access_point(stream);
    return stream_may_expand(stream, progress.n_unpacked) && !is_bound_to_exceed(stream) ? 0
                                                                                         : fail(stream, BOMB);
}

static int count_repeat(Stream *stream, Progress progress) {
    Streams *streams = stream->streams;
    streams->n_repeated += progress.n_unpacked;
    if (streams->n_repeated <= REPEATS_MAX * streams->n_unpacked + REPEATED_BYTES_FREE)
        return 0;
    stream->stage->stream = NULL;
    return -(streams->spill.error ?: EFBIG);
}

static Block *oldest_block(Streams *streams, Stage *stage) {
    stage->newest = (stage->newest + 1) % CACHED_BLOCKS;
    Block **block = &stage->blocks[stage->newest];
    *block = *block ?: arena_alloc(streams->arena, 1, sizeof(Block));
    (*block)->stream = NULL;
    return *block;
}

/* Goes on to the end of the block that the decompressor is in. After an access point, that is not all of it,
 * and it is thrown away. */
static int unpack_block(Stream *stream) {
    Decompressor *decompressor = stream->stage->decompressor;
    Block *block = oldest_block(stream->streams, stream->stage);
    block->number = decompressor_offset(decompressor) / BLOCK_BYTES;
    block->size = decompressor_offset(decompressor) % BLOCK_BYTES;
    bool is_whole = block->size == 0;
    bool is_first_pass = block->number == stream->n_blocks;

    while (block->size < BLOCK_BYTES) {
        Progress progress =
            decompressor_run(decompressor, block->bytes + block->size, BLOCK_BYTES - block->size);
        if (progress.problem || stream->source->error)
            return fail(stream, progress.problem ?: CUT_SHORT);
        if (progress.is_at_end) {
            /* The file has shrunk since the first pass. */
            if (!is_first_pass && decompressor_offset(decompressor) != stream->reader.size)
                return fail(stream, CUT_SHORT);
            stream->reader.size = decompressor_offset(decompressor);
            break;
        }
        block->size += progress.n_unpacked;
        int r = is_first_pass ? count_first_pass(stream, progress) : count_repeat(stream, progress);
        if (r < 0)
            return r;
    }

    block->stream = is_whole ? stream : NULL;
    stream->n_blocks += is_first_pass;
    if (is_first_pass && stream->compression == COMPRESSION_ZSTD)
        spill_block(stream, block);
    return 0;
}

/* Puts the decompressor at the offset, or as little before it as can be. */
static int approach(Stream *stream, uint64_t offset) {
    const AccessPoint *nearest = NULL;
    for (size_t i = stream->points.n; i-- > 0 && !nearest;)
        if (stream->points.items[i]->offset <= offset)
            nearest = stream->points.items[i];

    Stage *stage = stream->stage;
    stage->decompressor = stage->decompressor ?: decompressor_new();
    uint64_t now = decompressor_offset(stage->decompressor);
    if (stage->stream == stream && now <= offset && now >= (nearest ? nearest->offset : 0))
        return 0;
    stage->stream = stream;
    const char *problem =
        decompressor_start(stage->decompressor, stream->compression, stream->source, nearest);
    return problem ? fail(stream, problem) : 0;
}

static const Block *cached_block(const Stream *stream, uint64_t number) {
    for (size_t age = 0; age < CACHED_BLOCKS; age++) {
        const Block *block =
            stream->stage->blocks[(stream->stage->newest + CACHED_BLOCKS - age) % CACHED_BLOCKS];
        if (block && block->stream == stream && block->number == number)
            return block;
    }
    return NULL;
}

static ssize_t read_compressed(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    Stream *stream = (Stream *)reader;
    uint64_t number = offset / BLOCK_BYTES;
    size_t into = offset % BLOCK_BYTES;
    size = MIN(size, BLOCK_BYTES - into);

    const Block *block = cached_block(stream, number);
    if (!block && number < stream->spilled.n && stream->spilled.items[number] >= 0 &&
        spill_read(&stream->streams->spill, (uint64_t)stream->spilled.items[number] + into, buffer, size))
        return (ssize_t)size;

    int r = block ? 0 : approach(stream, MIN(number, stream->n_blocks) * BLOCK_BYTES);
    while (r == 0 && !block && offset < reader->size) {
        r = unpack_block(stream);
        block = cached_block(stream, number);
    }
    if (r < 0 || !block || into >= block->size)
        return r;
    size = MIN(size, block->size - into);
    memcpy(buffer, block->bytes + into, size);
    return (ssize_t)size;
}

static ssize_t read_plain(Reader *reader, void *buffer, size_t size, uint64_t offset) {
    Stream *stream = (Stream *)reader;
    size = reader_read(stream->source, stream->start + offset, buffer, size).size;
    if (!stream->source->error)
        return (ssize_t)size;
    stream->problem =
        arena_printf(stream->streams->arena, "cannot be read (%s)", strerror(stream->source->error));
    return -stream->source->error;
}

static Stream *unpacked(Stream *plain, Stage *stage) {
    Streams *streams = plain->streams;
    unsigned char buffer[COMPRESSION_MARK_BYTES];
    Compression compression;
    const char *problem =
        compression_of(reader_read(&plain->reader, 0, buffer, sizeof(buffer)), &compression);
    if (problem) {
        plain->problem = problem;
        plain->reader.error = EBADMSG;
    }
    if (!compression)
        return plain;

    Stream *stream =
        ARENA_NEW(streams->arena, Stream, {.size = UINT64_MAX, .read = read_compressed}, streams,
                  .source = &plain->reader, .below = plain, .compression = compression, .stage = stage);
    VEC_PUSH(streams->arena, streams->compressed, stream);
    return stream;
}

Stream *stream_of_file(Streams *streams, Reader *file) {
    return unpacked(
        ARENA_NEW(streams->arena, Stream, {.size = file->size, .read = read_plain}, streams, .source = file),
        &streams->stages[0]);
}

Stream *stream_of_member(Stream *archive, Reader *source, uint64_t offset, uint64_t size) {
    Streams *streams = archive->streams;
    return unpacked(ARENA_NEW(streams->arena, Stream, {.size = size, .read = read_plain}, streams,
                              .source = source, .start = offset, .below = archive),
                    &streams->stages[stream_is_compressed(archive)]);
}

Reader *stream_reader(Stream *stream) {
    return &stream->reader;
}

bool stream_is_compressed(const Stream *stream) {
    return stream->compression != COMPRESSION_NONE;
}

const char *stream_problem(const Stream *stream) {
    return (stream->below ? stream_problem(stream->below) : NULL) ?: stream->problem;
}

void stream_pass_over(Stream *stream, uint64_t offset, uint64_t size) {
    stream->passed_from = offset;
    stream->passed_to = offset + size;
    if (!stream->compression && stream->below && stream->source == &stream->below->reader)
        stream_pass_over(stream->below, stream->start + offset, size);
}
