/* The listening socket of a service that was started by hand. */
#pragma once

/* Makes its directory, and removes a socket that nobody listens on. Returns 0, -EADDRINUSE if a service is
 * running there, or another negative errno. */
int socket_prepare(const char *path);
/* Open to everyone. Returns the descriptor or a negative errno. */
int socket_listen(const char *path);
