#include "service/socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/varlink.h"

static int remove_if_stale(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (!S_ISSOCK(status.st_mode))
        return -EEXIST;

    _cleanup_close_ int probe = varlink_connect(path);
    if (probe != -ECONNREFUSED)
        return probe >= 0 || probe == -EAGAIN ? -EADDRINUSE : probe;
    return unlink(path) < 0 ? -errno : 0;
}

int socket_prepare(const char *path) {
    _cleanup_(arena_done) Arena arena = {0};
    const char *directory = path_dirname(&arena, path);
    int r = varlink_address(path, &(struct sockaddr_un){0});
    if (r < 0)
        return r;
    if (mkdir(directory, 0755) == 0 ? chmod(directory, 0755) < 0 : errno != EEXIST)
        return -errno;
    r = remove_if_stale(path);
    return r == 0 && access(directory, W_OK) < 0 ? -errno : r;
}

int socket_listen(const char *path) {
    struct sockaddr_un address;
    int r = varlink_address(path, &address);
    if (r < 0)
        return r;
    _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;

    /* The mode is right from the first moment, since clients may be waiting for the socket to appear. */
    mode_t mask = umask(0111);
    r = bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0 ? 0
                                                                                                  : -errno;
    umask(mask);
    return r < 0 ? r : take_fd(&fd);
}
