/* Varlink framing: each message is a JSON object followed by a NUL byte. */
#pragma once

#include <sys/un.h>

#include "base/json.h"
#include "base/span.h"

#define GPULIB_INTERFACE "io.gpulib.Host"
#define GPULIB_SOCKET_PATH "/run/gpulib/" GPULIB_INTERFACE
/* Between gpulibctl and its own private instance. It is not public, and may change in any release. */
#define PRIVATE_INTERFACE "io.gpulib.Private"
#define VARLINK_INTERFACE "org.varlink.service"

enum {
    /* Where a socket arrives from whoever started us, as sd_listen_fds(3) has it. */
    INHERITED_SOCKET_FD = 3,
    INHERITED_STREAM_FD = 4, /* what a method of PRIVATE_INTERFACE reads */
    QUESTION_SECONDS_MAX = 10,
    HISTORY_EVENTS_MAX = 1000, /* in one reply */
};

/* Bytes received and not yet taken. A zeroed one is empty. */
typedef struct Inbox {
    char *data;
    size_t capacity;
    size_t start;   /* of the next message */
    size_t scanned; /* no NUL lies between start and here */
    size_t end;
} Inbox;

void inbox_append(Inbox *inbox, const char *bytes, size_t size);
/* The next whole message without its NUL, valid until the next call. Its data is NULL if there is none yet.
 */
Span inbox_take(Inbox *inbox);
size_t inbox_pending(const Inbox *inbox);
void inbox_done(Inbox *inbox);

/* The message with its NUL, owned by `message`. */
Span varlink_frame(json_object *message);
/* These take over `parameters`. */
json_object *varlink_call(const char *method, json_object *parameters);
json_object *varlink_reply(json_object *parameters);
json_object *varlink_reply_continuing(json_object *parameters);
/* An error with one string parameter, or none if `key` is NULL. */
json_object *varlink_error(const char *error, const char *key, const char *value);
/* For a blocking socket. Returns 0 or a negative errno. */
int varlink_send(int fd, json_object *message);
/* Waits for the next message, for ever if `milliseconds` is negative. -ECONNRESET at the end of the stream.
 */
int varlink_receive(int fd, Inbox *inbox, int milliseconds, json_object **ret);
/* One request and its one reply. */
int varlink_exchange(int fd, json_object *request, int milliseconds, json_object **ret);

/* Returns 0, or -ENAMETOOLONG. */
int varlink_address(const char *path, struct sockaddr_un *ret);
/* A blocking socket, or a negative errno: -EAGAIN at once if the listener's queue is full. */
int varlink_connect(const char *path);
