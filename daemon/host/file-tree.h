/* A tree of files in memory, as a disk behind a Host. It holds names and attributes; the bytes stay wherever
 * a Reader has them. It has no kernel, no processes and no name service, and root's rights to every file. */
#pragma once

#include "host/host.h"

/* Entries that share one are hard links. */
typedef struct FileInode {
    mode_t mode;
    uid_t uid;
    gid_t gid;
    bool has_capabilities;
    int64_t modified; /* nanoseconds since 1970 */
    uint64_t size;
    union {
        Reader *source;     /* of a regular file */
        const char *target; /* of a link */
    };
    union {
        uint64_t offset; /* in the source */
        dev_t special;   /* of a device node */
    };
} FileInode;

typedef struct FileEntry FileEntry;

struct FileEntry {
    const FileInode *inode; /* NULL once it is removed. It stays among its siblings then */
    FileEntry *parent;      /* the root is its own */
    FileEntry *first_child;
    FileEntry *next_sibling;
    FileEntry *next_in_bucket;
    const unsigned char *name; /* not terminated */
    uint16_t name_length;
    uint16_t depth;
    /* For a tree that is built in steps: the last step that wrote it or anything below it, and the last one
     * that emptied it. */
    uint16_t written_in;
    uint16_t emptied_in;
};

typedef struct FileTree FileTree;

/* Root's, with mode 0755. */
extern const FileInode plain_directory;

FileTree *file_tree_new(Arena *arena);
FileEntry *file_tree_root(FileTree *tree);
FileEntry *file_tree_child(const FileTree *tree, const FileEntry *directory, Span name);
/* By a node's path: no link is followed. */
const FileEntry *file_tree_find(const FileTree *tree, const char *path);
/* Replaces an entry of that name, and all below it. Borrows the name, which is NAME_MAX long at most, and the
 * inode. */
FileEntry *file_tree_add(FileTree *tree, FileEntry *directory, Span name, const FileInode *inode);
void file_tree_remove(FileTree *tree, FileEntry *entry);

/* For HostOptions. */
const DiskOps *file_tree_disk(const FileTree *tree);
