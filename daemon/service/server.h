/* The connections, and the limits that keep one client from hurting the others.
 *
 * Requests are answered one in each turn of the loop, and users take turns, as do the connections of one
 * user. A connection is not read from while it has a request waiting, or while too many of its replies are
 * unread. */
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "base/json.h"
#include "service/options.h"

typedef struct Connection Connection;

typedef struct Server {
    uv_loop_t *loop;
    const Options *options;
    struct Service *service; /* NULL in a private instance */
    uv_idle_t turn;
    TAILQ_HEAD(ConnectionQueue, Connection) connections; /* the one that has waited longest first */
} Server;

void server_init(Server *server, uv_loop_t *loop, const Options *options, struct Service *service);
void server_close(Server *server);

void server_accept(Server *server, uv_stream_t *listener);
/* Serves a socket that is connected already. Returns 0 or a negative errno. */
int server_adopt(Server *server, int fd);

/* Sends these parameters, which it takes over, to every connection that has called Watch. */
void server_broadcast(Server *server, json_object *parameters);
