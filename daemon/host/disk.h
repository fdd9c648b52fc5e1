/* All that a Host asks of the system, as one table. A test, or a record of another machine, supplies another.
 *
 * A path is absolute within the root, and free of links above its last component, which is not followed. Each
 * operation returns a negative errno when it fails. None remembers or judges anything. */
#pragma once

#include "host/host.h"

typedef struct Disk {
    const DiskOps *ops;
    const HostOptions *options;
    int handle; /* of the root; it means something to `ops` alone */
} Disk;

typedef struct DiskFile {
    int handle;
    uint64_t size;
    bool noexec;
} DiskFile;

typedef enum AccountQuery {
    QUERY_USER,      /* by name or number; gives a line of passwd(5) */
    QUERY_GROUP,     /* by name or number; gives a line of group(5) */
    QUERY_GROUPS_OF, /* by a user's name; gives the numbers of the groups that list it, with commas between */
} AccountQuery;

struct DiskOps {
    int (*attach)(Disk *disk);
    void (*detach)(Disk *disk);
    HostFacts (*facts)(Disk *disk, Arena *arena);

    int (*stat)(Disk *disk, const char *path, struct stat *ret);
    ssize_t (*read_link)(Disk *disk, const char *path, char *buffer, size_t size);
    /* Its size, which is 0 if there is no such extended attribute. */
    ssize_t (*read_attribute)(Disk *disk, const char *path, const char *name, void *buffer, size_t size);
    /* With our own rights. */
    int (*access)(Disk *disk, const char *path, int rights);
    /* In any order, without "." and "..". Stops once there are `n_max`. */
    int (*list)(Disk *disk, const char *path, Arena *arena, size_t n_max, Entries *entries);

    /* -ESTALE unless it is still the node's file; -ENXIO for one of the kernel's, unless those are allowed.
     */
    int (*open)(Disk *disk, const Node *node, bool allow_kernel_files, DiskFile *ret);
    /* Without those checks, and through a link: for a path that only the kernel can give its meaning. */
    int (*open_kernel_path)(Disk *disk, const char *path, DiskFile *ret);
    ssize_t (*read)(Disk *disk, const DiskFile *file, void *buffer, size_t size, uint64_t offset);
    /* These two are optional, and for a record, which keeps their results and not each read. */
    int (*read_whole)(Disk *disk, const DiskFile *file, Arena *arena, size_t size_max, Span *ret);
    int (*excerpt)(Disk *disk, const DiskFile *file, const Excerpt *excerpt, Arena *arena, Span *ret);
    void (*stop_read_ahead)(Disk *disk, const DiskFile *file);
    /* 1 if another process holds a write lock on it, and else 0. */
    int (*test_write_lock)(Disk *disk, const DiskFile *file);
    void (*close)(Disk *disk, const DiskFile *file);
    /* 0, or -ESRCH. */
    int (*find_process)(Disk *disk, pid_t pid);

    /* These may hang, and give -ETIMEDOUT instead. The first asks the server behind a directory for any
     * reply. */
    int (*ping_mount)(Disk *disk, const char *path, int milliseconds);
    int (*read_module)(Disk *disk, const char *path, int milliseconds, Arena *arena, ModuleInfo *ret);
    int (*find_account)(Disk *disk, AccountQuery query, const char *key, int milliseconds, Arena *arena,
                        const char **ret);
    LogCoverage (*read_kernel_log)(Disk *disk, const char *boot_id, int milliseconds,
                                   LogRecordHandler *handler, void *context);
};

/* For a root that another machine is to run. Call it before anything is read. */
void host_set_cpu(Host *host, Cpu cpu);

/* The system that we run on. */
extern const DiskOps real_disk_ops;
/* Our own root, which needs no attaching. */
Disk own_disk(void);

/* Followed by a NUL that is not counted. -EFBIG if it is longer than size_max. */
int disk_read_whole(Disk *disk, const DiskFile *file, Arena *arena, size_t size_max, Span *ret);
int disk_make_excerpt(Disk *disk, const DiskFile *file, const Excerpt *excerpt, Arena *arena, Span *ret);
