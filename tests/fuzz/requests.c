/* The whole way of a request, from the bytes on a socket to the reply: to the service, which runs in a second
 * thread, and to a private instance. The latter opens any path that it is given, so this runs on a fake host
 * only. */
#include <errno.h>
#include <fcntl.h>

#include "base/varlink.h"
#include "parsers.h"
#include "service/service.h"

#define FAKE_HOST_MARK "/etc/throwaway"

enum {
    READ_BYTES = 64 << 10,
    RETRY_MICROSECONDS = 10000,
};

static Options options;

/* A private method reads these, so they must not become anything else. */
__attribute__((constructor)) static void occupy_inherited_descriptors(void) {
    for (int fd = 0; fd >= 0 && fd < INHERITED_STREAM_FD;)
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void run_service(void *unused) {
    (void)unused;
    promise(service_run(&options, -1) == EXIT_SUCCESS);
}

static void start_service(void) {
    static Arena arena;
    static char name[] = "gpulibd";
    promise(access(FAKE_HOST_MARK, F_OK) == 0);
    signal(SIGPIPE, SIG_IGN);
    options = options_parse(&arena, 1, (char *[]){name, NULL});

    uv_thread_t thread;
    promise(uv_thread_create(&thread, run_service, NULL) == 0);
    int fd = -1;
    while ((fd = varlink_connect(options.socket)) < 0)
        usleep(RETRY_MICROSECONDS);
    close(fd);
}

json_object *checked_reply(Span reply) {
    promise(reply.size > 0);
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    json_object *message = json_tokener_parse_ex(tokener, (const char *)reply.data, (int)reply.size);
    json_tokener_free(tokener);
    promise(json_member(message, "parameters") || json_member_text(message, "error"));
    return message;
}

/* It does for ever after a call to Watch. */
static bool continues(Span reply) {
    _cleanup_(json_putp) json_object *message = checked_reply(reply);
    return json_member_is_true(message, "continues");
}

/* `loop` is the other side's, if it has no thread to run it. */
static void converse(int fd, Span requests, uv_loop_t *loop) {
    static char bytes[READ_BYTES];
    _cleanup_(inbox_done) Inbox inbox = {0};
    promise(write(fd, requests.data, requests.size) == (ssize_t)requests.size);
    send(fd, "", 1, 0);
    shutdown(fd, SHUT_WR);

    for (ssize_t size = -1; size != 0;) {
        if (loop)
            uv_run(loop, UV_RUN_NOWAIT);
        size = recv(fd, bytes, sizeof(bytes), loop ? MSG_DONTWAIT : 0);
        promise(size >= 0 || errno == EAGAIN || errno == EINTR);
        if (size > 0)
            inbox_append(&inbox, bytes, (size_t)size);
        for (Span reply; (reply = inbox_take(&inbox)).data;)
            if (continues(reply))
                return;
    }
    promise(inbox_pending(&inbox) == 0);
}

static void ask_private_instance(Span requests) {
    int ends[2];
    uv_loop_t loop;
    Server server;
    promise(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 && uv_loop_init(&loop) == 0);
    server_init(&server, &loop, &options, NULL);
    promise(server_adopt(&server, ends[1]) == 0);

    converse(ends[0], requests, &loop);
    close(ends[0]);
    server_close(&server);
    uv_run(&loop, UV_RUN_DEFAULT);
    promise(uv_loop_close(&loop) == 0);
}

void fuzz_requests(Arena *arena, Input input) {
    (void)arena;
    if (!options.socket)
        start_service();
    _cleanup_close_ int fd = varlink_connect(options.socket);
    promise(fd >= 0);
    converse(fd, input.bytes, NULL);
    ask_private_instance(input.bytes);
}
