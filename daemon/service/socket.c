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

int socket_listen(const char *path) {
    struct sockaddr_un address;
    int r = varlink_address(path, &address);
    if (r == 0)
        r = remove_if_stale(path);
    if (r < 0)
        return r;

    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;

    /* The modes are right from the first moment, since clients may be waiting for the socket to appear. */
    mode_t mask = umask(0);
    bool has_directory = mkdir(path_dirname(&arena, path), 0755) == 0 || errno == EEXIST;
    umask(0111);
    r = has_directory && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
                listen(fd, SOMAXCONN) == 0
            ? 0
            : -errno;
    umask(mask);
    return r < 0 ? r : take_fd(&fd);
}
