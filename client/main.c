/* gpulibctl: turns a command line into a request, and the reply into text. It judges nothing itself. */
#include <errno.h>

#include "base/log.h"
#include "base/process-info.h"
#include "commands.h"
#include "reply.h"

int main(int argc, char **argv) {
    _cleanup_(arena_done) Arena arena = {0};
    Arguments arguments = {0};
    int status = EXIT_FINE;

    fill_standard_streams();
    if (arguments_parse(&arena, argc, argv, &arguments, &status))
        status = arguments.command->perform(&arguments);
    else if (status != EXIT_FINE)
        status = present_no_answer(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the answer: %s", strerror(errno));
        return present_no_answer(&arguments);
    }
    return status;
}
