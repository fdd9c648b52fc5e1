/* gpulibd writes the snapshot into memory, and only a whole one reaches the disk: as a draft, which then
 * takes the file's place. Signals wait while a draft exists, so none is left behind. */
#include "snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/publish.h"
#include "base/varlink.h"
#include "private-names.h"
#include "reply.h"
#include "request.h"
#include "show.h"
#include "transport.h"

typedef struct Destination {
    const char *name; /* for messages */
    int stream;       /* of a pipe or a device, which is written to and not replaced; or -1 */
    bool is_standard_output;
    const char *path; /* of any other, with links followed */
    mode_t mode;
} Destination;

static void destination_done(Destination *destination) {
    closep(&destination->stream);
}

static bool is_standard_output(const struct stat *file) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file->st_dev &&
           output.st_ino == file->st_ino;
}

/* These return NULL, or why nothing can be written there. */

static const char *choose_stream(int fd, Destination *destination) {
    destination->stream = fd;
    if (fd < 0)
        return strerror(errno);
    return isatty(fd) ? "it is a terminal, and a snapshot is no text. Name a file with -o, or use a pipe"
                      : NULL;
}

static const char *choose_standard_output(Destination *destination) {
    destination->name = "to standard output";
    destination->is_standard_output = true;
    return choose_stream(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), destination);
}

static const char *choose_new_file(const char *path, Destination *destination) {
    if (lstat(path, &(struct stat){0}) == 0)
        return "it is a link that leads nowhere";
    if (ends_with(path, "/"))
        return strerror(EISDIR);
    mode_t mask = umask(0);
    umask(mask);
    destination->path = path;
    destination->mode = 0666 & ~mask;
    return NULL;
}

static const char *choose_destination(Arena *arena, const char *path, Destination *destination) {
    struct stat status;
    if (streq(path, "-"))
        return choose_standard_output(destination);
    if (stat(path, &status) < 0)
        return errno == ENOENT ? choose_new_file(path, destination) : strerror(errno);
    if (is_standard_output(&status) && !streq(path, "/dev/null"))
        return choose_standard_output(destination);
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode))
        return choose_stream(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), destination);
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? strerror(EISDIR) : "it is no regular file";

    char real_path[PATH_MAX];
    if (access(path, W_OK) < 0 || !realpath(path, real_path))
        return strerror(errno);
    destination->path = arena_strdup(arena, real_path);
    destination->mode = status.st_mode & 0777;
    return NULL;
}

/* Without bytes, it only tries whether a draft can be written. */
static const char *write_file(Arena *arena, const Destination *destination, const Span *bytes) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    int r = bytes ? publish_bytes(arena, destination->path, *bytes, destination->mode)
                  : publish_rehearse(arena, destination->path);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return r < 0 ? strerror(-r) : NULL;
}

static const char *deliver(Arena *arena, int memory, const Destination *destination) {
    size_t size = (size_t)MAX(lseek(memory, 0, SEEK_END), 0);
    unsigned char *data = arena_alloc(arena, size, 1);
    if (pread(memory, data, size, 0) != (ssize_t)size)
        return strerror(EIO);
    Span bytes = {data, size};
    if (destination->path)
        return write_file(arena, destination, &bytes);
    int r = write_all(destination->stream, bytes);
    return r < 0 ? strerror(-r) : NULL;
}

static int fail(Arena *arena, const Destination *destination, const char *problem) {
    log_error("cannot write %s: %s", terminal_escape(arena, destination->name), problem);
    return EXIT_NO_ANSWER;
}

static int take_snapshot(Arena *arena, const Arguments *arguments) {
    /* A limit on file size, and a reader that has gone, are then errors like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    _cleanup_(destination_done) Destination destination = {arguments->output, .stream = -1};
    const char *problem = choose_destination(arena, arguments->output, &destination);
    if (!problem && destination.path)
        problem = write_file(arena, &destination, NULL);
    _cleanup_close_ int memory = problem ? -1 : memfd_create("snapshot", MFD_CLOEXEC);
    if (memory < 0)
        return fail(arena, &destination, problem ?: strerror(errno));

    _cleanup_(json_putp) json_object *request = build_request(arena, arguments);
    json_set_strings(json_member(request, "parameters"), "things", arguments->operands);
    json_set_boolean(json_member(request, "parameters"), "keep_names", arguments->keeps_names);
    json_object_object_add(json_member(request, "parameters"), "names",
                           private_names_to_json(private_names(arena)));
    _cleanup_(json_putp) json_object *reply = ask_private_instance(arena, request, memory);
    if (!reply || json_member(reply, "error"))
        return present(arguments, reply);
    if ((problem = deliver(arena, memory, &destination)))
        return fail(arena, &destination, problem);

    if (destination.is_standard_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    json_object *parameters = json_member(reply, "parameters");
    json_set_string(parameters, "file", destination.path ? arguments->output : NULL);
    FOR_JSON (outcome, json_member(parameters, "outcomes"))
        reply_parameters(json_member(outcome.value, "failure"));
    return present(arguments, reply);
}

static int list_snapshot(Arena *arena, const Arguments *arguments) {
    json_object *parameters = json_object_new_object();
    json_set_string(json_set_object(parameters, "context"), "snapshot", arguments->operand);
    json_set_boolean(parameters, "names", arguments->verbose);
    _cleanup_(json_putp) json_object *request =
        varlink_call(PRIVATE_INTERFACE ".SnapshotContents", parameters);
    _cleanup_(json_putp) json_object *reply = ask_private_instance(arena, request, -1);
    return present(arguments, reply);
}

int perform_snapshot(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    return arguments->list ? list_snapshot(&arena, arguments) : take_snapshot(&arena, arguments);
}
