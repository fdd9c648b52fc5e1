/* The host's mount table. */
#pragma once

#include "host/host.h"

typedef struct Mount {
    const char *point;
    const char *type;
    bool noexec;
    bool nosuid;
} Mount;

typedef VEC(Mount) Mounts;

/* Parses the text of proc_pid_mountinfo(5). */
Mounts mounts_parse(Arena *arena, const char *mountinfo);

/* The mount that holds a path which is free of links. NULL if the table cannot be read. */
const Mount *host_mount_of(Host *host, const char *real_path);
/* Whether a file system that can hang, or that answers each user differently, is mounted exactly here. */
bool host_is_remote_mount(Host *host, const char *real_path);
