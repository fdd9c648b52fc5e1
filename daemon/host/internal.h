/* Shared by the files of host/ alone. */
#pragma once

#include "host/host.h"
#include "host/mounts.h"

/* What is behind a node. Nodes of a what-if layer that stand for a moved or copied file share the original's.
 */
typedef struct Stored {
    const Node *on_disk; /* NULL if a simulation made it up */
    Span content;        /* of a made-up file */
    Span bytes_read;     /* of a real one, if they are in the host's arena */
    bool closed;         /* to some users; known on a public_only host alone */
    Nodes children;      /* those looked at so far, sorted by name */
    unsigned withheld;   /* from the identity: R_OK, W_OK, X_OK */
    bool listed;
    int list_error;
    Entries entries;
    void *memo;
    bool opened;
    const char *kernel_text; /* as last read; no time stamp tells when such a file changes */
} Stored;

typedef struct Memo {
    const void *key;
    void *value;
} Memo;

/* The real tree, which a host and its what-if layers share. */
typedef struct Disk {
    Arena *arena;
    HostOptions options;
    int root_fd;
    const Node *root;
    uid_t superuser; /* of a foreign root, as we see its id */
    const char *refusal;
    const char *avoided_mount;
    BlindSpots blind_spots;
    int64_t began; /* nanoseconds since 1970 */
    Nodes seen;    /* every entry of the real tree that we asked about */
    bool mounts_read;
    Mounts mounts;
    VEC(Memo) memos;
} Disk;

struct Host {
    Disk *disk;
    const HostOptions *options; /* the disk's, but for the directory */
    Nodes edits; /* a later one hides an earlier one of the same path, and any hides the disk's */
};

/* Announces the node as the one being touched, and returns its path from the root descriptor. */
const char *disk_touch(Disk *disk, const Node *node);
/* A path by which calls that take no directory descriptor reach the node. */
const char *disk_outer_path(Disk *disk, const Node *node);

/* Whether no mode bit and no access list shuts any user out. */
bool is_open_to_everyone(const char *path, mode_t mode);
unsigned rights_withheld(Disk *disk, const Node *node, const struct stat *status);
/* For an errno that we met where the identity would have been let in. */
int error_for_identity(const Disk *disk, int error);

static inline int64_t nanoseconds_of(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}
