/* Shared by the files of host/ alone. */
#pragma once

#include "host/disk.h"
#include "host/mounts.h"

enum {
    TEXT_BYTES_MAX = 1 << 20,
    KERNEL_TEXT_BYTES_MAX = 16 << 20, /* a container host's mount table runs to megabytes */
};

struct Member;

typedef struct Memo {
    const void *key;
    void *value;
} Memo;

typedef VEC(Memo) Memos;

/* What is behind a node. Nodes of a what-if layer that stand for a moved or copied file share the original's.
 */
typedef struct Stored {
    const Node *on_disk; /* NULL if a simulation made it up */
    Span content;        /* all of it, once it is in the host's arena; a made-up file's from the start */
    const struct Member *member; /* of an archive, that it was made up from. A replay lacks its content */
    int read_error;              /* an unknown one. It stands for the rest of the question */
    bool noexec;                 /* known once it was opened */
    bool closed;                 /* to some users; known on a public_only host alone */
    Nodes children;              /* those looked at so far, sorted by name */
    unsigned withheld;           /* from the identity: R_OK, W_OK, X_OK */
    bool listed;
    int list_error;
    Entries entries;
    Memos memos;
    bool opened;
    bool is_kernel_file; /* `content` was read as one, and is not for those who ask for a plain file */
    bool is_volatile;    /* and it may change, which no time stamp tells */
} Stored;

typedef struct NssReply {
    AccountQuery query;
    const char *key;
    const char *line; /* NULL if there is no such account */
} NssReply;

/* What is known of the disk, which a host and its what-if layers share. */
typedef struct Tree {
    Arena *arena;
    HostOptions options;
    Disk disk;
    HostFacts facts;
    const Node *root;
    uid_t superuser; /* of a foreign root, as we see its id */
    Nodes seen;      /* every entry of the disk that we asked about */
    const char *refusal;
    BlindSpots blind_spots;
    bool misses_record;
    Memos memos;

    Mounts mounts;
    Mounts remote_mounts;
    const char *avoided_mount;
    Strings skirted_mounts; /* those that a guess stayed out of */
    unsigned n_hung_mounts;

    VEC(NssReply) nss_replies;
    int nss_error; /* it is not asked again after one */
} Tree;

struct Host {
    Tree *tree;
    const HostOptions *options; /* the tree's, but for the directory */
    Nodes edits; /* a later one hides an earlier one of the same path, and any hides the disk's */
};

#define DISK_CALL(tree, operation, ...) ((tree)->disk.ops->operation(&(tree)->disk, __VA_ARGS__))

/* With edits of its own from now on. */
Host *host_copy(const Host *base);
/* Announces the node as the one being touched, and returns its path. */
const char *tree_touch(Tree *tree, const Node *node);

/* Records a blind spot if the errno is an unknown one, and returns the errno as the identity would meet it.
 */
int host_note_error(Host *host, const char *path, int error);

/* The same for a read, whose file is then unreadable for the rest of the question. `store` is optional. */
int host_note_read_error(Host *host, const char *path, Stored *store, int error);
/* These return 0 or a negative errno. */
int host_check_readable(Host *host, const Node *node);
int host_open_on_disk(Host *host, const Node *node, bool allow_kernel_files, DiskFile *ret);

/* What is behind a member of an archive, or NULL if it cannot be unpacked. */
Stored *host_unpack_member(Host *host, const struct Member *member);

/* Returns 0, or the errno of reading the table. */
int host_read_mounts(Host *host);
/* The mount that holds the path, if that is a remote one. */
const Mount *host_remote_mount_above(Host *host, const char *real_path);
/* Whether to look the entry up could start a wait for a server that has not been heard from yet. */
bool host_leads_to_server(Host *host, const Node *node);
/* 0 if that server replies, or ETIMEDOUT. */
int host_await_server(Host *host, const Node *node);

/* Each returns 0, or the errno of an access list that could not be read. */
int check_open_to_everyone(Disk *disk, const char *path, mode_t mode, bool *ret);
int find_withheld_rights(Disk *disk, const char *path, const struct stat *status, unsigned *ret);
