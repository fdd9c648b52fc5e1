#include "snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/log.h"
#include "base/path.h"
#include "reply.h"
#include "request.h"
#include "transport.h"

int take_snapshot(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_close_ int fd = streq(arguments->output, "-")
                                 ? dup(STDOUT_FILENO)
                                 : open(arguments->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) {
        log_error("cannot write %s: %s", terminal_escape(&arena, arguments->output), strerror(errno));
        return EXIT_NO_ANSWER;
    }
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    json_object *parameters = json_member(request, "parameters");
    json_set_strings(parameters, "things", arguments->operands);
    json_set_boolean(parameters, "keep_names", arguments->keeps_names);
    _cleanup_(json_putp) json_object *reply = ask_private_instance(&arena, request, fd);
    return reply_parameters(reply) ? EXIT_FINE : EXIT_NO_ANSWER;
}
