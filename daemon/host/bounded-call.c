#include "host/bounded-call.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/times.h"

enum {
    RESULT_FD = 3,
    DYING_MILLISECONDS = 100,
};

/* Whoever waits for the end of our socket or our output must not wait for a child that is stuck. */
static void keep_only(int fd) {
    if (dup2(fd, RESULT_FD) < 0)
        _exit(EXIT_FAILURE);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        close(stream);
#ifdef SYS_close_range
    if (syscall(SYS_close_range, RESULT_FD + 1, ~0U, 0) == 0)
        return;
#endif
    /* Ours are the lowest that were free, and the limit may be a billion. */
    for (long other = MIN(sysconf(_SC_OPEN_MAX), 1 << 16); other > RESULT_FD; other--)
        close((int)other);
}

static _Noreturn void serve(int fd, BoundedFunction *function, const void *argument, void *result,
                            size_t size) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    keep_only(fd);
    int r = function(argument, result);
    bool sent = write(RESULT_FD, &r, sizeof(r)) == sizeof(r) &&
                (size == 0 || write(RESULT_FD, result, size) == (ssize_t)size);
    _exit(sent ? EXIT_SUCCESS : EXIT_FAILURE);
}

static int receive(int fd, void *buffer, size_t size, int64_t deadline) {
    for (size_t filled = 0; filled < size;) {
        int64_t left = deadline - milliseconds_monotonic();
        int n_ready = poll(&(struct pollfd){fd, POLLIN}, 1, (int)MAX(left, 0));
        if (n_ready < 0 && errno == EINTR)
            continue;
        if (n_ready <= 0)
            return n_ready < 0 ? -errno : -ETIMEDOUT;
        ssize_t got = read(fd, (char *)buffer + filled, size - filled);
        if (got <= 0)
            return -ECANCELED;
        filled += (size_t)got;
    }
    return 0;
}

/* A request that a FUSE server has taken and not answered outlasts even SIGKILL. Such a child is left. */
static void end_child(pid_t child, int fd) {
    kill(child, SIGKILL);
    bool has_ended = TEMP_FAILURE_RETRY(poll(&(struct pollfd){fd}, 1, DYING_MILLISECONDS)) > 0;
    TEMP_FAILURE_RETRY(waitpid(child, NULL, has_ended ? 0 : WNOHANG));
}

int bounded_call(BoundedFunction *function, const void *argument, void *result, size_t size,
                 int milliseconds) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    _cleanup_close_ int fd = ends[0];
    pid_t child = fork();
    if (child == 0)
        serve(ends[1], function, argument, result, size);
    int r = child < 0 ? -errno : 0;
    close(ends[1]);
    if (r < 0)
        return r;

    int64_t deadline = milliseconds_monotonic() + milliseconds;
    int returned = 0;
    r = receive(fd, &returned, sizeof(returned), deadline) ?: receive(fd, result, size, deadline) ?: returned;
    end_child(child, fd);
    return r;
}
