#include "text-files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/span.h"

enum {
    MAGIC_BYTES_MAX = 8,
    CHUNK_BYTES = 64 << 10,
};

static const struct {
    const char *magic;
    const char *what;
    const char *command; /* that takes its path */
    bool prints_text;
} binaries[] = {
    {"\177ELF", "a program or a library", "gpulibctl why"},
    {"\x1f\x8b", "compressed", "zcat", true},
    {"\3757zXZ", "compressed", "xzcat", true},
    {"\x28\xb5\x2f\xfd", "compressed", "zstdcat", true},
    {"\x04\x22\x4d\x18", "compressed", "lz4cat", true},
    {"BZh9", "compressed", "bzcat", true},
    {"PK\3\4", "an archive", "unzip -p", true},
    {"LPKSHHRH", "a journal", "journalctl --file", true},
};

bool are_files(Strings words) {
    struct stat status;
    FOR_EACH (word, words)
        if (stat(word, &status) < 0 ||
            !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISDIR(status.st_mode)))
            return false;
    return true;
}

bool is_text_file(Arena *arena, int fd, const char *path, bool alone) {
    char start[MAGIC_BYTES_MAX + 1] = "";
    const char *shown = terminal_escape(arena, path);
    if (pread(fd, start, MAGIC_BYTES_MAX, 0) < 0 && errno == EISDIR) {
        log_error("%s is a directory. Name the logs in it.", shown);
        return false;
    }
    FOR_ROWS (binary, binaries) {
        if (!starts_with(start, binary->magic))
            continue;
        log_error("%s is %s, not a text. Try: %s %s%s", shown, binary->what, binary->command,
                  terminal_escape(arena, shell_quote(arena, path)),
                  binary->prints_text ? " | gpulibctl explain" : "");
        return false;
    }
    /* A stream has one encoding. */
    bool is_wide = span_has_utf16_mark(span_of_text(start));
    if (is_wide && !alone)
        log_error("%s is in UTF-16. Give it alone.", shown);
    return alone || !is_wide;
}

static int open_text(Arena *arena, const char *path, bool alone) {
    int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        log_error("cannot read %s: %s", terminal_escape(arena, path), strerror(errno));
    else if (is_text_file(arena, fd, path, alone))
        return fd;
    else
        close(fd);
    return -1;
}

static bool feed_file(Arena *arena, const char *path, FILE *stream) {
    static char chunk[CHUNK_BYTES];
    _cleanup_close_ int fd = open_text(arena, path, false);
    if (fd < 0)
        return false;
    ssize_t n = 0;
    while ((n = read(fd, chunk, sizeof(chunk))) > 0)
        if (fwrite(chunk, (size_t)n, 1, stream) != 1)
            return false;
    if (n < 0)
        log_error("cannot read %s: %s", terminal_escape(arena, path), strerror(errno));
    return n == 0 && fputs("\n\n", stream) >= 0;
}

static bool feed(Arena *arena, Strings paths, int fd) {
    FILE *stream = fdopen(fd, "w");
    bool whole = stream;
    FOR_EACH (path, paths)
        whole = whole && feed_file(arena, path, stream);
    return stream && fclose(stream) == 0 && whole;
}

int text_files_open(Arena *arena, Strings paths, pid_t *ret_feeder) {
    if (paths.n == 1)
        return open_text(arena, paths.items[0], true);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        log_error("cannot make a pipe: %s", strerror(errno));
        return -1;
    }
    /* If it is inherited as ignored, the feeder's status is lost. */
    signal(SIGCHLD, SIG_DFL);
    pid_t feeder = fork();
    if (feeder == 0) {
        close(ends[0]);
        _exit(feed(arena, paths, ends[1]) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (feeder < 0) {
        log_error("cannot start a process: %s", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    *ret_feeder = feeder;
    return feeder < 0 ? -1 : ends[0];
}

bool text_files_close(int fd, pid_t feeder, bool drained) {
    int status = 0;
    close(fd);
    if (feeder > 0 && !drained)
        kill(feeder, SIGKILL);
    if (feeder > 0)
        waitpid(feeder, &status, 0);
    return !drained || status == 0;
}
