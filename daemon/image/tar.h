/* The entries of a tar archive, each with the place of its bytes. libarchive reads the headers. */
#pragma once

#include "host/file-tree.h"
#include "image/stream.h"

enum {
    /* In all of an image's archives together. One takes about 200 bytes of memory. */
    TAR_ENTRIES_MAX = 1000000,
};

#define TOO_MANY_ENTRIES "exceeds the 1,000,000 entries that gpulib reads of an image"

typedef struct TarEntry TarEntry;

/* The paths are free of "." and "..", and have no slash at either end. The root's two are empty. */
struct TarEntry {
    const TarEntry *next;
    const char *directory; /* the same pointer as the last entry's, if it is the same text */
    const char *name;
    bool is_hard_link; /* to the path in inode.target */
    FileInode inode;
};

typedef struct Tar {
    const char *problem; /* see decompressor.h. The entries are void then */
    bool is_other_format;
    const TarEntry *first;
} Tar;

typedef struct TarTally {
    size_t n_entries;
    size_t n_name_bytes;
} TarTally;

/* Is offered each regular file while the stream is at its start. Returns whether it has read it. */
typedef bool TarVisitor(void *context, const TarEntry *entry);

typedef struct TarOptions {
    /* It may stop after an entry's last byte, or have no byte at all. The runtimes take such layers. */
    bool may_lack_end;
    TarVisitor *visitor; /* or NULL */
    void *context;
} TarOptions;

/* Reads to the end of the stream, so that its checksums count. */
Tar tar_list(Arena *arena, Stream *stream, TarTally *tally, TarOptions options);
