/* The listening socket of a service that was started by hand. */
#pragma once

/* Makes the socket, open to everyone, and its directory. It takes the place of one that nobody listens on.
 * Returns the descriptor, -EADDRINUSE if a service is running there, or another negative errno. */
int socket_listen(const char *path);
