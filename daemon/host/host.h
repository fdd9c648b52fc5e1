/* The one door to the machine: names, bytes, kernel modules, the processor, the clock and accounts.
 *
 * A Host is a root directory, seen for the length of one question. It learns about each directory entry once
 * and keeps it as a Node, so the question sees one consistent tree and the next question sees a fresh one.
 * Symbolic links are followed here, not by the kernel: that keeps them inside the root, tells where a chain
 * breaks, and lets a what-if layer (what-if.h) stand in for any entry. Nothing is ever written or executed.
 *
 * A thing is there, is not there, or is unknown. Whatever is unknown is recorded as a blind spot, also where
 * a function can only return NULL. Every system call is behind the table of disk.h.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/id-map.h"
#include "base/reader.h"
#include "base/text.h"

typedef struct DiskOps DiskOps;
typedef struct Host Host;
typedef struct Node Node;
typedef VEC(const Node *) Nodes;

/* One directory entry. If it is a link, it is the link itself. */
struct Node {
    const char *path; /* absolute, and free of links above its last component */
    const char *name;
    const Node *parent;
    int error; /* the errno of looking at it; if set, the fields below are zero */
    mode_t mode;
    uid_t uid;
    gid_t gid;
    dev_t device;
    dev_t special; /* the numbers of a device node */
    ino_t inode;
    uint64_t size;
    int64_t modified; /* nanoseconds since 1970 */
    int64_t changed;
    const char *target;   /* of a link */
    struct Stored *store; /* private to host/ */
};

/* Where a path leads, or how far it gets. */
typedef struct Resolution {
    int error;        /* an errno, or 0 */
    const Node *node; /* NULL on error */
    const Node
        *obstacle;       /* on error: the entry that is missing, closed, no directory, or one link too many */
    const Node *culprit; /* on error: the link whose target holds the obstacle, if any */
    Nodes links;         /* every link followed, in order */
    bool root_only;      /* all of the way belongs to root, and nobody else can write to it */
    bool exposed;        /* any user could have put this here */
} Resolution;

typedef struct Entry {
    const char *name;
    unsigned char type; /* DT_*; may be DT_UNKNOWN */
} Entry;

typedef VEC(Entry) Entries;

typedef VEC(gid_t) GroupIds;

/* Somebody whose access can be judged from modes and access lists. */
typedef struct Identity {
    uid_t user;
    GroupIds groups; /* the main one first */
    bool overrides_modes;
    Strings hidden; /* directories that a sandbox closes, whatever their mode */
    /* Of a process in another user namespace than ours. Its ids above are as we see them. */
    IdMap user_map;
    IdMap group_map;
} Identity;

bool identity_has_group(const Identity *identity, gid_t group);

/* The errno of a file that is open to the host's identity, and closed to us. */
#define ECLOSED_TO_US ENOKEY
/* The errno of what a snapshot does not hold. */
#define ENOT_RECORDED ENOMSG

/* Something that the question wanted to look at and could not. Absence and EACCES are facts, and not these.
 */
typedef struct BlindSpot {
    const char *path;
    const char *reason; /* completes "not checked: PATH: ..." */
} BlindSpot;

typedef VEC(BlindSpot) BlindSpots;

typedef struct HostOptions {
    const char *root;
    bool foreign; /* another system's root. Whoever owns its top directory counts as its root user */
    bool offline; /* an image: it has no kernel, and the mount that it lies on is not its own */
    bool mounted; /* the machine that we run on, from outside its namespaces. See target/mounted-host.h. */
    const Identity *identity; /* NULL for our own */
    const char *directory;    /* where relative paths start; NULL if it is not known */
    uid_t caller;
    gid_t caller_group;
    /* We act for somebody else, so look only at what is local and open to everyone. See host_refusal(). */
    bool public_only;
    bool enter_remote;               /* even so; for a child that is killed if it hangs */
    const struct MountTable *mounts; /* spares us reading it. Optional. */
    /* Receives each path before it is touched, so that another thread can name a hung mount. Optional. */
    _Atomic(const char *) *progress;
    int64_t deadline;       /* in monotonic milliseconds; 0 for none. See host_is_out_of_time(). */
    BlindSpots blind_spots; /* that the question has met already, through another host */
    const DiskOps *disk;    /* NULL for the system that we run on */
} HostOptions;

typedef struct Cpu {
    const char *architecture; /* its name in formats/architecture.c */
    const char *platform;     /* AT_PLATFORM, or NULL */
    bool is_x86;
    bool is_intel;
    unsigned isa_level; /* 0 for the baseline, 3 for x86-64-v4 */
} Cpu;

/* What no file tells. Times are in nanoseconds. */
typedef struct HostFacts {
    int64_t now;    /* since 1970, when the question began */
    int64_t booted; /* since 1970 */
    int64_t tick;   /* the unit of the times in /proc */
    Cpu cpu;
    Identity
        self; /* of this process, whoever's access the host judges. In a private instance, the caller's */
} HostFacts;

/* Lives in the arena; host_closep() releases its descriptor. Returns 0 or a negative errno. */
int host_new(Arena *arena, const HostOptions *options, Host **ret);
void host_closep(Host **host);
/* The same disk, edits and memory, with another current directory. It needs no closing of its own. */
Host *host_in_directory(const Host *host, const char *directory);
/* The same, with a deadline no later than so long from now: for one part of a question. */
Host *host_with_time_limit(const Host *host, int64_t milliseconds);

/* For a host that answers many questions in turn. */
void host_set_deadline(Host *host, int64_t deadline);

Arena *host_arena(const Host *host);
const HostOptions *host_options(const Host *host);
const HostFacts *host_facts(const Host *host);
/* Whose access is judged, to start a sentence: "You" or "User 998". */
const char *host_subject(const Host *host);

/* A public_only host records the first thing that only the caller could judge. The answer is then void. */
void host_refuse(Host *host, const char *what);
const char *host_refusal(const Host *host);
/* The first network or FUSE mount that a public_only host stayed out of, or NULL. */
const char *host_avoided_mount(const Host *host);

/* Whether an errno means "could not look", and so says nothing about the file. */
bool error_is_unknown(int error);
const char *blind_spot_reason(Arena *arena, int error);
/* Those of the host and of all its layers so far. A mount has one entry, whatever was wanted below it. */
BlindSpots host_blind_spots(const Host *host);
/* Whether one of them is something that a snapshot does not hold. */
bool host_misses_record(const Host *host);
bool host_has_blind_spot(const Host *host, const char *path);
/* Whether the way to the path is unknown, or what is there has failed to be read or listed. Ask it before you
 * take a NULL or an empty list for absence. */
bool host_could_not_see(Host *host, const char *path);
/* For a cap in a higher layer. Borrows both texts. The first reason for a path stands. */
void host_add_blind_spot(Host *host, const char *path, const char *reason);
/* Nothing is interrupted when it is. Work that can be left out asks, and admits what it left. */
bool host_is_out_of_time(const Host *host);

const char *host_absolute(Host *host, const char *path);
Resolution host_resolve(Host *host, const char *path);
Resolution host_resolve_at(Host *host, const Node *directory, const char *path);
/* Does not follow a link in the last component. NULL if there is no such entry. */
const Node *host_entry(Host *host, const char *path);
const Node *host_child(Host *host, const Node *directory, const char *name);
/* NULL unless the path leads to a directory. */
const Node *host_directory(Host *host, const char *path);
bool host_exists(Host *host, const char *path);
/* Whether the way to a place that we only guess at, short of its last component, enters a network or FUSE
 * mount. It is not entered, and that is neither a blind spot nor a refusal. */
bool host_is_behind_remote_mount(Host *host, const char *path);
bool same_file(const Node *a, const Node *b);

/* Sorted by name. Empty if the directory cannot be read. */
Entries host_list(Host *host, const Node *directory);
/* Of such a listing, those whose names start with the first `length` bytes of `prefix`. */
Entries entries_starting_with(Entries entries, const char *prefix, size_t length);
/* 0, or the errno for which it cannot. */
int host_list_error(Host *host, const Node *directory);
bool host_can_list(Host *host, const Node *directory);
/* The existing paths that an absolute shell pattern matches, sorted. */
Strings host_glob(Host *host, const char *pattern);
/* The same below a directory, whose own name is not read as a pattern. */
Strings host_glob_in(Host *host, const char *directory, const char *pattern);

typedef struct OpenFile {
    Reader *reader;
    bool noexec; /* its mount forbids mapping it as code */
} OpenFile;

/* Opens a regular file outside proc and sysfs. Returns 0, -ENXIO for any other kind of file, -ESTALE if it
 * was replaced since we looked at it, or another negative errno. A snapshot keeps nothing that is read this
 * way: see host_excerpt(). */
int host_open(Host *host, const Node *node, OpenFile *ret);
/* For one who reads a few bytes here and there in a large file. */
void open_file_stop_read_ahead(const OpenFile *file);
/* Takes a zeroed one too. */
void open_file_done(OpenFile *file);

/* The whole file, followed by a NUL that is not counted. -EFBIG if it is longer than size_max. */
int host_read(Host *host, const char *path, size_t size_max, Span *ret);
/* The same for a large file that is wanted once: the host does not keep it. See node_memo(). */
int host_read_into(Host *host, Arena *arena, const char *path, size_t size_max, Span *ret);
/* A small text file, or NULL. */
const char *host_read_text(Host *host, const char *path);
/* As host_read_text(), for a fixed path under /proc or /sys whose reading is known to have no effect. */
const char *host_read_kernel_text(Host *host, const char *path);
/* The same for one that never changes while it exists, such as a PCI device's class. */
const char *host_read_kernel_constant(Host *host, const char *path);
/* The same as bytes. Returns 0 or a negative errno. */
int host_read_kernel_file(Host *host, const char *path, Span *ret);

/* The little that is wanted of a large or binary file. A snapshot keeps this, and not the bytes that were
 * read to make it. So it has to be a function of the file and its name alone, and may hold nothing private.
 */
typedef struct Excerpt {
    /* Part of the snapshots' format: what gives other bytes needs another name. */
    const char *name;
    /* Its result is followed by a NUL that is not counted. A snapshot's may be any bytes instead. */
    Span (*make)(Arena *arena, Reader *file, void *data);
    void *data;
    bool is_scattered; /* it reads a few bytes here and there */
} Excerpt;

/* It is made once for a question. Returns 0, or a negative errno as host_open() does. */
int host_excerpt(Host *host, const Node *node, Excerpt excerpt, Span *ret);
/* NULL on error, and for no node. */
const char *host_excerpt_text(Host *host, const Node *node, Excerpt excerpt);
/* The same for the file that a process runs, even if no path leads to it any more. It is made at each call.
 */
int host_excerpt_of_program(Host *host, pid_t pid, Excerpt excerpt, Span *ret);
/* For bytes that `make` would never have given. The file is then a blind spot. Returns -EBADMSG. */
int host_reject_excerpt(Host *host, const Node *node);
/* Whether a snapshot is being taken or replayed. Only for those who would lose time by an excerpt. */
bool host_is_snapshot(const Host *host);

typedef struct ModuleInfo {
    const char *version; /* NULL if the file has none, or could not be read */
    bool open_source;
    bool has_signature;
    const char *signer; /* the common name of the certificate's issuer; may be empty */
    Span key_serial;    /* the certificate's serial number; may be empty */
} ModuleInfo;

/* What a kernel module's file says of itself. */
ModuleInfo host_module_info(Host *host, const char *path);

typedef struct LogRecord {
    Span message;
    int64_t time;          /* seconds since 1970 */
    uint64_t microseconds; /* of CLOCK_MONOTONIC */
    uint64_t stamp;        /* by the log's own clock; 0 unless it is from /dev/kmsg */
} LogRecord;

typedef void LogRecordHandler(void *context, const LogRecord *record);

typedef enum LogCoverage {
    LOG_CLOSED,
    LOG_TOO_LONG,    /* the time ran out before its end */
    LOG_LACKS_START, /* the kernel has overwritten it */
    LOG_WHOLE,
} LogCoverage;

/* Hands over what the kernel itself has logged in the boot of that id, oldest first, with our own rights. It
 * is closed for another system's root, and on a public_only host. */
LogCoverage host_read_kernel_log(Host *host, const char *boot_id, LogRecordHandler *handler, void *context);

/* 0 if the caller could open the device for reading and writing, EPERM if a device cgroup forbids it, or
 * another errno. The device is not opened. */
int host_device_access(Host *host, const Node *node);
bool host_may_execute(Host *host, const Node *node);
bool host_has_capabilities(Host *host, const Node *node);

/* What a higher layer remembers for the whole question, across all what-if layers: `size` bytes, zeroed at
 * first. The key is the address of one of that layer's own constants. */
void *host_memo(const Host *host, const void *key, size_t size);
/* The same for what it has made of one file's content. A moved or copied file shares the original's. */
void *node_memo(const Host *host, const Node *node, const void *key, size_t size);
