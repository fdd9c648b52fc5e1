/* gzip and zstd, from front to back. gzip can also start at an access point, as in zlib's examples/zran.c. */
#pragma once

#include "base/reader.h"

#define CUT_SHORT "is cut short"

typedef enum Compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD
} Compression;

typedef struct AccessPoint {
    uint64_t offset; /* in the unpacked bytes */
    uint64_t packed_offset;
    int n_bits; /* of the byte before that, which are still to be used */
    unsigned window_size;
    unsigned char window[32 << 10];
} AccessPoint;

typedef struct Decompressor Decompressor;

/* A problem, here and in the rest of image/, completes a sentence that starts with the thing which has it. */
typedef struct Progress {
    const char *problem;
    size_t n_unpacked;
    size_t n_packed;
    bool is_at_end;
    bool is_at_access_point;
} Progress;

enum {
    COMPRESSION_MARK_BYTES = 10,
};

/* By the first bytes. Returns NULL, or the problem of a compression that we do not read. */
const char *compression_of(Span head, Compression *ret);

Decompressor *decompressor_new(void);
void decompressor_free(Decompressor *decompressor);
/* From the start if the point is NULL. Returns NULL, or a problem. */
const char *decompressor_start(Decompressor *decompressor, Compression compression, Reader *packed,
                               const AccessPoint *point);
/* Fills part of the buffer, or none of it yet. An error of the reader looks like the end of its bytes. */
Progress decompressor_run(Decompressor *decompressor, void *buffer, size_t size);
/* In the unpacked bytes. */
uint64_t decompressor_offset(const Decompressor *decompressor);
/* Where it is now. The caller frees it. */
AccessPoint *decompressor_access_point(Decompressor *decompressor);
