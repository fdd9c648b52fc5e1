/* A snapshot's file: a tar archive, compressed with zstd. It is unpacked in memory alone. */
#pragma once

#include "snapshot/snapshot.h"

enum {
    SNAPSHOT_FORMAT = 1,
    SNAPSHOT_BYTES_MAX = 256 << 20, /* unpacked */
    SNAPSHOT_ITEMS_MAX = 1 << 20,
};

/* Each returns NULL, or what is wrong. That completes "PATH: ...", without a full stop. */

/* The bytes of the file, in the snapshot's arena. */
const char *snapshot_pack(const Snapshot *snapshot, Span *ret);
const char *snapshot_unpack(Arena *arena, Span file, Snapshot **ret);
/* Of a file of this machine, which may be a pipe. "-" is standard input. */
const char *snapshot_read_file(Arena *arena, const char *path, Snapshot **ret);
