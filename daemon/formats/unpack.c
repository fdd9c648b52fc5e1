#include "formats/unpack.h"

#include <limits.h>
#include <zlib.h>
#include <zstd.h>

#include "base/lazy-library.h"

#define ZLIB(function) LAZY(LIBZ, function)
#define ZSTD(function) LAZY(LIBZSTD, function)

Span unpack_zlib_start(Span packed, void *buffer, size_t size) {
    unsigned long filled = size;
    if (!ZLIB(uncompress))
        return (Span){0};
    int r = ZLIB(uncompress)(buffer, &filled, packed.data, packed.size);
    return r == Z_OK || r == Z_BUF_ERROR ? (Span){buffer, filled} : (Span){0};
}

Span unpack_deflated(Span packed, void *buffer, size_t size) {
    z_stream stream = {.next_in = (Bytef *)packed.data,
                       .avail_in = (uInt)packed.size,
                       .next_out = buffer,
                       .avail_out = (uInt)size};
    if (!ZLIB(inflateInit2_) || MAX(packed.size, size) > UINT_MAX ||
        ZLIB(inflateInit2_)(&stream, -MAX_WBITS, ZLIB_VERSION, sizeof(stream)) != Z_OK)
        return (Span){0};
    bool is_whole = ZLIB(inflate)(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    ZLIB(inflateEnd)(&stream);
    return is_whole ? (Span){buffer, size} : (Span){0};
}

Span unpack_zstd_start(Span packed, void *buffer, size_t size) {
    ZSTD_DStream *stream = ZSTD(ZSTD_createDStream) ? ZSTD(ZSTD_createDStream)() : NULL;
    if (!stream)
        return (Span){0};
    /* One call goes on until the input is used up or the output is full. */
    ZSTD_inBuffer in = {packed.data, packed.size};
    ZSTD_outBuffer out = {buffer, size};
    ZSTD(ZSTD_decompressStream)(stream, &out, &in);
    ZSTD(ZSTD_freeDStream)(stream);
    return (Span){buffer, out.pos};
}
