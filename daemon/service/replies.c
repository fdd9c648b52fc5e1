#include "service/replies.h"

enum {
    REPLIES_BYTES_MAX = 2 << 20,
};

static Reply take(Replies *replies, size_t position) {
    Reply reply = replies->items[position];
    memmove(&replies->items[position], &replies->items[position + 1],
            (--replies->n - position) * sizeof(Reply));
    return reply;
}

static void put_first(Replies *replies, Reply reply) {
    memmove(&replies->items[1], &replies->items[0], replies->n++ * sizeof(Reply));
    replies->items[0] = reply;
}

static void discard(Reply reply) {
    free(reply.request);
    free(reply.frame);
    footprint_free(reply.footprint);
}

const char *replies_find(Replies *replies, const struct ucred *caller, const char *request,
                         const MountTable *mounts) {
    for (size_t i = 0; i < replies->n; i++) {
        const Reply *known = &replies->items[i];
        if (known->user != caller->uid || known->group != caller->gid || !streq(known->request, request))
            continue;

        Reply reply = take(replies, i);
        if (!footprint_holds(reply.footprint, mounts)) {
            discard(reply);
            return NULL;
        }
        put_first(replies, reply);
        return reply.frame;
    }
    return NULL;
}

static size_t bytes_held(const Replies *replies) {
    size_t bytes = 0;
    for (size_t i = 0; i < replies->n; i++)
        bytes += replies->items[i].bytes;
    return bytes;
}

void replies_add(Replies *replies, const struct ucred *caller, const char *request, const char *frame,
                 Footprint *footprint) {
    size_t bytes = strlen(request) + strlen(frame) + footprint_bytes(footprint);
    if (bytes > REPLIES_BYTES_MAX / 2) {
        footprint_free(footprint);
        return;
    }
    while (replies->n == REPLIES_MAX || bytes_held(replies) + bytes > REPLIES_BYTES_MAX)
        discard(take(replies, replies->n - 1));
    put_first(replies, (Reply){caller->uid, caller->gid, xstrdup(request), xstrdup(frame), footprint, bytes});
}

void replies_clear(Replies *replies) {
    while (replies->n > 0)
        discard(take(replies, replies->n - 1));
}
