/* The bytes of an archive or a layer, read by offset whether they are compressed or not.
 *
 * A compressed stream is first read from front to back, and that pass prepares for the reads that follow. For
 * gzip it notes access points. zstd has none, so its blocks go into a temporary file. Whatever is not at hand
 * is unpacked again, from the last access point or from the start. */
#pragma once

#include "base/arena.h"
#include "base/reader.h"

/* What the streams of one image share: memory, the temporary file, and how much they may unpack. */
typedef struct Streams Streams;
typedef struct Stream Stream;

Streams *streams_new(Arena *arena);
void streams_done(Streams *streams);

/* Both give the unpacked bytes, if the ones that they are given are compressed. */
Stream *stream_of_file(Streams *streams, Reader *file);
/* `source` is the archive's reader, or one that reads from that. The archive is a stream of a file. */
Stream *stream_of_member(Stream *archive, Reader *source, uint64_t offset, uint64_t size);

/* Its size is UINT64_MAX until the end of compressed bytes has been met. */
Reader *stream_reader(Stream *stream);
bool stream_is_compressed(const Stream *stream);
/* Why a read has failed, or NULL. See decompressor.h. */
const char *stream_problem(const Stream *stream);
/* Says that these bytes, which lie ahead, are not likely to be read. */
void stream_pass_over(Stream *stream, uint64_t offset, uint64_t size);
/* Counts bytes that come from nothing, as the holes of a sparse file do. Returns whether they are allowed. */
bool stream_may_expand(Stream *stream, uint64_t size);
