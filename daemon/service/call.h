/* One Varlink call, and typed access to its parameters. */
#pragma once

#include <sys/socket.h>

#include "base/varlink.h"
#include "host/footprint.h"
#include "inquiry/inquiry.h"
#include "service/deadline.h"
#include "service/options.h"
#include "snapshot/snapshot.h"

typedef struct Peer {
    struct ucred credentials;
    bool is_owner; /* this is the peer's private instance, with the peer's own rights */
} Peer;

typedef struct Call {
    Arena *arena;
    const Options *options;
    struct Service *service; /* NULL in a private instance */
    const Peer *peer;
    json_object *parameters;
    bool wants_more;

    const char *invalid; /* the first parameter that was found to be wrong */
    Deadline *deadline;  /* NULL in the service */
    Snapshot *snapshot;  /* that is being taken or replayed, or NULL */
    struct Visit *visit; /* of a local thing to that snapshot's machine, or NULL */

    /* Set by the method. */
    Configuration configuration; /* by answer_question() */
    Question question;           /* likewise: as it was put, for inquiry_begin() */
    Host *callers_host;          /* likewise, where the question is about a process or a unit */
    Obstacle obstacle;           /* by the answerer */
    bool subscribes;
    Footprint *footprint; /* on which its reply rests, if that may be reused */
} Call;

/* Returns the whole message: a reply or an error. */
typedef json_object *Method(Call *call);

/* Marks the first member that is not among the NULL-terminated `known` ones as invalid. */
void call_check_members(Call *call, json_object *object, const char *const *known);
/* Unescaped. NULL if it is absent or invalid; an empty string is invalid. */
const char *call_string(Call *call, json_object *object, const char *key, bool required);

/* From 0 to `maximum`; 0 if it is absent or invalid. */
int64_t call_integer(Call *call, const char *key, int64_t maximum);
/* False if it is absent or invalid. */
bool call_boolean(Call *call, const char *key);

/* All but "snapshot", which replay_begin() takes out. */
#define CONTEXT_MEMBERS                                                                                      \
    STRINGS("environment", "directory", "program", "architecture", "mount_namespace", "pid", "unit",         \
            "container", "root", "node", "python_pid", "for_nobody")

typedef struct Context {
    Question question; /* all but its name */
    const char *directory;
    const char *mount_namespace;
    pid_t pid;
    const char *unit;
    const char *container;
    const char *node; /* where the host's root is mounted */
} Context;

Context call_context(Call *call);
json_object *call_invalid_parameter(const Call *call);
/* Takes over the parameters, and adds who has answered. */
json_object *call_reply(const Call *call, json_object *parameters);

json_object *call_no_service(const Call *call);
