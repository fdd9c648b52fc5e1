/* Changes that exist in memory alone. Each mirrors a shell command, and returns false where that command
 * would fail or would lose a file. Whether the user has the right to run it is for the caller to judge. */
#pragma once

#include "host/host.h"

/* A host that starts out equal to `base` and takes edits of its own. */
Host *what_if_new(const Host *base);
/* The same without any edit. */
Host *what_if_base(const Host *host);

bool what_if_make_directory(Host *host, const char *path, uid_t owner);
bool what_if_make_link(Host *host, const char *path, const char *target, uid_t owner);
/* `content` must be followed by a NUL. */
bool what_if_write_file(Host *host, const char *path, Span content, uid_t owner);

/* A file within an archive. */
typedef struct Member {
    const Node *archive;
    const char *name;
    uint64_t size;
    /* Its result is followed by a NUL that is not counted. The data is NULL if it cannot be unpacked. */
    Span (*unpack)(Arena *arena, Reader *archive, const void *data);
    const void *data; /* it has to last as long as the host */
} Member;

/* A snapshot keeps the member's excerpts as the archive's, and never its bytes. So read it by excerpts alone.
 */
bool what_if_unpack(Host *host, const char *path, Member member, uid_t owner);

bool what_if_move(Host *host, const char *from, const char *to);
bool what_if_copy(Host *host, const char *from, const char *to, uid_t owner);
bool what_if_add_mode(Host *host, const char *path, mode_t bits);
void what_if_remove(Host *host, const Node *node);

/* The entries that were made, changed or removed, oldest first. A removed one has an error. */
Nodes what_if_edits(const Host *host);
/* The names of the entries that were made, changed or removed. */
Strings what_if_edited_names(const Host *host);

/* True for a copy, which is no longer bound by the mount of the file whose bytes it has. */
bool what_if_is_copy(const Node *node);

/* `before` and `after` joined, with a number between them if that is taken. */
const char *host_unused_path(Host *host, const char *before, const char *after);
