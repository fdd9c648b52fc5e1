#include "diff.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/publish.h"
#include "bundle.h"
#include "private-names.h"
#include "reply.h"
#include "request.h"
#include "terminal.h"
#include "transport.h"

int status_of_diff(json_object *reply) {
    if (json_length(json_member(reply, "unreadable")) > 0)
        return EXIT_NO_ANSWER;
    if (json_length(json_member(reply, "differences")) > 0)
        return EXIT_FAULT;
    return json_member_is_true(reply, "cut_short") ? EXIT_NO_ANSWER : EXIT_FINE;
}

static bool write_names(int fd, Strings names) {
    FOR_EACH (name, names)
        if (write_all(fd, (Span){(const unsigned char *)name, strlen(name) + 1}) < 0)
            return false;
    return true;
}

int perform_diff(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_close_ int names = memfd_create("names", MFD_CLOEXEC);
    if (names < 0 || !write_names(names, arguments->operands)) {
        log_error("cannot pass on the names of the files: %s", strerror(errno));
        return EXIT_NO_ANSWER;
    }
    _cleanup_(json_putp) json_object *request = build_request(&arena, arguments);
    json_set_integer(json_member(request, "parameters"), "files_bytes", bundle_size(names));
    json_object_object_add(json_member(request, "parameters"), "names",
                           private_names_to_json(private_names(&arena)));
    _cleanup_(json_putp) json_object *reply = ask_private_instance(&arena, request, names);

    Terminal terminal = terminal_detect(&arena);
    FOR_JSON (file, json_member(json_member(reply, "parameters"), "unreadable"))
        log_error("cannot examine %s: %s", shown_member(&terminal, file.value, "name"),
                  shown_member(&terminal, file.value, "reason"));
    return present(arguments, reply);
}
