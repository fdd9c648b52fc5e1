/* Recent replies, each with the footprint of the question behind it. One is reused only after every file that
 * it rests on has been looked at again, so this saves parsing and never serves a stale answer. */
#pragma once

#include <sys/socket.h>

#include "host/footprint.h"

enum {
    REPLIES_MAX = 64,
};

typedef struct Reply {
    uid_t user;
    gid_t group;
    char *request;
    char *frame;
    Footprint *footprint;
    size_t bytes;
} Reply;

/* A zeroed one is empty. */
typedef struct Replies {
    Reply items[REPLIES_MAX]; /* the most recently used first */
    size_t n;
} Replies;

/* The whole message, valid until the next call; or NULL. */
const char *replies_find(Replies *replies, const struct ucred *caller, const char *request,
                         const MountTable *mounts);
/* Takes over the footprint. */
void replies_add(Replies *replies, const struct ucred *caller, const char *request, const char *frame,
                 Footprint *footprint);
void replies_clear(Replies *replies);
