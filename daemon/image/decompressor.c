#include "image/decompressor.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/arena.h"
#include "base/lazy-library.h"

#define ZLIB(function) LAZY(LIBZ, function)
#define ZSTD(function) LAZY(LIBZSTD, function)

enum {
    INPUT_BYTES = 128 << 10,

    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_TRAILER_BYTES = 8,
    /* Of z_stream.data_type. */
    UNUSED_BITS = 7,
    IN_LAST_BLOCK = 64,
    BETWEEN_BLOCKS = 128,

    /* `zstd -19` and the image builders use 8 MiB. */
    ZSTD_WINDOW_BITS_MAX = 25,
};

struct Decompressor {
    Compression compression;
    Reader *packed;
    uint64_t packed_offset; /* of `input` */
    uint64_t offset;
    Span input;
    bool is_between_frames; /* or gzip's members. The bytes may end here, and nowhere else */
    bool is_raw;            /* it began at an access point, so zlib knows nothing of this member's trailer */
    z_stream zlib;
    ZSTD_DStream *zstd;
    unsigned char buffer[INPUT_BYTES];
};

const char *compression_of(Span head, Compression *ret) {
    uint64_t zstd_mark = span_integer(head, 0, 4, false);
    *ret = COMPRESSION_NONE;
    if (span_starts_with(head, "\x1f\x8b"))
        *ret = COMPRESSION_GZIP;
    else if (zstd_mark == ZSTD_MAGICNUMBER ||
             (zstd_mark & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        *ret = COMPRESSION_ZSTD;
    else if (span_starts_with(head, "\3757zXZ"))
        return "is compressed with xz, and gpulib reads only gzip and zstd";
    else if (span_starts_with(head, "BZh") && span_starts_with(span_from(head, 4), "1AY&SY"))
        return "is compressed with bzip2, and gpulib reads only gzip and zstd";
    return NULL;
}

Decompressor *decompressor_new(void) {
    return xcalloc(1, sizeof(Decompressor));
}

void decompressor_free(Decompressor *decompressor) {
    if (decompressor && decompressor->zlib.state)
        ZLIB(inflateEnd)(&decompressor->zlib);
    if (decompressor && decompressor->zstd)
        ZSTD(ZSTD_freeDStream)(decompressor->zstd);
    free(decompressor);
}

static const char *start_gzip(Decompressor *decompressor, const AccessPoint *point) {
    z_stream *zlib = &decompressor->zlib;
    if (!ZLIB(inflateGetDictionary))
        return "is compressed with gzip, and this host lacks " LIBZ;
    if (!zlib->state && ZLIB(inflateInit2_)(zlib, GZIP_WINDOW_BITS, ZLIB_VERSION, sizeof(*zlib)) != Z_OK)
        abort();
    ZLIB(inflateReset2)(zlib, point ? -MAX_WBITS : GZIP_WINDOW_BITS);
    if (!point)
        return NULL;

    unsigned char byte = 0;
    if (reader_read(decompressor->packed, point->packed_offset - 1, &byte, 1).size == 0)
        return CUT_SHORT;
    ZLIB(inflatePrime)(zlib, point->n_bits, byte >> (8 - point->n_bits));
    ZLIB(inflateSetDictionary)(zlib, point->window, point->window_size);
    return NULL;
}

static const char *start_zstd(Decompressor *decompressor) {
    if (!ZSTD(ZSTD_DCtx_setParameter))
        return "is compressed with zstd, and this host lacks " LIBZSTD " of version 1.4 or later";
    if (!decompressor->zstd && !(decompressor->zstd = ZSTD(ZSTD_createDStream)()))
        abort();
    ZSTD(ZSTD_DCtx_reset)(decompressor->zstd, ZSTD_reset_session_only);
    ZSTD(ZSTD_DCtx_setParameter)(decompressor->zstd, ZSTD_d_windowLogMax, ZSTD_WINDOW_BITS_MAX);
    return NULL;
}

const char *decompressor_start(Decompressor *decompressor, Compression compression, Reader *packed,
                               const AccessPoint *point) {
    decompressor->compression = compression;
    decompressor->packed = packed;
    decompressor->packed_offset = point ? point->packed_offset : 0;
    decompressor->offset = point ? point->offset : 0;
    decompressor->input = (Span){0};
    decompressor->is_between_frames = false;
    decompressor->is_raw = point;
    return compression == COMPRESSION_GZIP ? start_gzip(decompressor, point) : start_zstd(decompressor);
}

static Progress run_gzip(Decompressor *decompressor, void *buffer, size_t size) {
    Span input = decompressor->input;
    Progress progress = {0};
    /* A tape's blocks are filled up with zeros, and so are those of bsdtar on a pipe. */
    while (decompressor->is_between_frames && progress.n_packed < input.size &&
           !input.data[progress.n_packed])
        progress.n_packed++;
    if (progress.n_packed > 0)
        return progress;

    z_stream *zlib = &decompressor->zlib;
    zlib->next_in = (Bytef *)input.data;
    zlib->avail_in = (uInt)input.size;
    zlib->next_out = buffer;
    zlib->avail_out = (uInt)size;
    int r = ZLIB(inflate)(zlib, Z_BLOCK);
    progress.n_unpacked = size - zlib->avail_out;
    progress.n_packed = input.size - zlib->avail_in;
    progress.is_at_access_point = (zlib->data_type & (BETWEEN_BLOCKS | IN_LAST_BLOCK)) == BETWEEN_BLOCKS;
    decompressor->is_between_frames = r == Z_STREAM_END;

    if (r == Z_STREAM_END) {
        progress.n_packed += decompressor->is_raw ? GZIP_TRAILER_BYTES : 0;
        decompressor->is_raw = false;
        ZLIB(inflateReset2)(zlib, GZIP_WINDOW_BITS);
    } else if (r != Z_OK && r != Z_BUF_ERROR) {
        progress.problem = "is damaged: its gzip data is not valid, or does not match its checksum";
    } else if (input.size == 0 && progress.n_unpacked == 0 && !(zlib->data_type & BETWEEN_BLOCKS)) {
        progress.problem = CUT_SHORT;
    }
    return progress;
}

static Progress run_zstd(Decompressor *decompressor, void *buffer, size_t size) {
    ZSTD_inBuffer in = {decompressor->input.data, decompressor->input.size};
    ZSTD_outBuffer out = {buffer, size};
    size_t r = ZSTD(ZSTD_decompressStream)(decompressor->zstd, &out, &in);
    ZSTD_ErrorCode error = ZSTD(ZSTD_getErrorCode)(r);
    decompressor->is_between_frames = r == 0;

    Progress progress = {.n_unpacked = out.pos, .n_packed = in.pos};
    if (error == ZSTD_error_frameParameter_windowTooLarge)
        progress.problem = "takes more than 32 MiB of memory to unpack, as after zstd --long or --ultra";
    else if (error)
        progress.problem = "is damaged: its zstd data is not valid, or does not match its checksum";
    else if (in.size == 0 && out.pos == 0 && r != 0)
        progress.problem = CUT_SHORT;
    return progress;
}

Progress decompressor_run(Decompressor *decompressor, void *buffer, size_t size) {
    if (decompressor->input.size == 0)
        decompressor->input =
            reader_read(decompressor->packed, decompressor->packed_offset, decompressor->buffer, INPUT_BYTES);
    if (decompressor->input.size == 0 && decompressor->is_between_frames)
        return (Progress){.is_at_end = true};

    Progress progress =
        (decompressor->compression == COMPRESSION_GZIP ? run_gzip : run_zstd)(decompressor, buffer, size);
    decompressor->input = span_from(decompressor->input, progress.n_packed);
    decompressor->packed_offset += progress.n_packed;
    decompressor->offset += progress.n_unpacked;
    return progress;
}

uint64_t decompressor_offset(const Decompressor *decompressor) {
    return decompressor->offset;
}

AccessPoint *decompressor_access_point(Decompressor *decompressor) {
    AccessPoint *point = xcalloc(1, sizeof(AccessPoint));
    point->offset = decompressor->offset;
    point->packed_offset = decompressor->packed_offset;
    point->n_bits = decompressor->zlib.data_type & UNUSED_BITS;
    ZLIB(inflateGetDictionary)(&decompressor->zlib, point->window, &point->window_size);
    return point;
}
