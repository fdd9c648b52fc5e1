#include "explain.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "answer/cause.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/varlink.h"
#include "manual.h"
#include "reply.h"
#include "request.h"
#include "transport.h"

/* One paragraph to a line, with each link reduced to its text. */
static const char *manual_entry(Arena *arena, const char *code) {
    const char *heading = arena_printf(arena, "\n## %s\n\n", code);
    const char *start = strstr(CAUSES_MANUAL, heading);
    Buffer entry = {0};
    for (const char *at = start ? start + strlen(heading) : ""; *at && !starts_with(at, "\n## "); at++) {
        if (starts_with(at, "](") && strchr(at, ')'))
            at = strchr(at, ')');
        else if (*at == '\n' && at[1] != '\n' && at[-1] != '\n')
            buffer_add(arena, &entry, " ");
        else if (*at != '[' || !strstr(at, "]("))
            buffer_append(arena, &entry, at, 1);
    }
    return text_trim(arena, buffer_text(&entry), BLANKS);
}

static json_object *look_up(Arena *arena, const char *code) {
    json_object *parameters = json_object_new_object();
    json_set_string(parameters, "code", code);
    json_set_string(parameters, "manual", manual_entry(arena, code));
    return varlink_reply(parameters);
}

static json_object *request_for(Arena *arena, const Arguments *arguments, const char *method,
                                const char *text) {
    json_object *parameters = json_object_new_object();
    if (text)
        json_set_string(parameters, "text", text);
    describe_context(arena, arguments, json_set_object(parameters, "context"));
    return varlink_call(method, parameters);
}

static json_object *ask_about_stream(Arena *arena, const Arguments *arguments, int fd) {
    _cleanup_(json_putp) json_object *request =
        request_for(arena, arguments, PRIVATE_INTERFACE ".Explain", NULL);
    if (isatty(fd))
        log_error("paste the error, then press Enter and Ctrl-D");
    return ask_private_instance(arena, request, fd);
}

static json_object *ask_about_file(Arena *arena, const Arguments *arguments, const char *path) {
    char magic[SELFMAG];
    _cleanup_close_ int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        log_error("cannot read %s: %s", terminal_escape(arena, path), strerror(errno));
    else if (pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0)
        log_error("that is a program or a library, not a text. Try: gpulibctl why %s",
                  shell_quote(arena, path));
    else
        return ask_about_stream(arena, arguments, fd);
    return NULL;
}

/* A pipe is what <(command) names. A device is never opened. */
static bool names_file(const char *word) {
    struct stat status;
    return stat(word, &status) == 0 && (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
}

static json_object *ask_about_operands(Arena *arena, const Arguments *arguments) {
    const char *only = arguments->operands.n == 1 ? arguments->operand : NULL;
    if (arguments->operands.n == 0 || streq_ptr(only, "-") || streq_ptr(only, "/dev/stdin"))
        return ask_about_stream(arena, arguments, STDIN_FILENO);
    if (only && cause_by_code(only) != CAUSE_COUNT)
        return look_up(arena, only);
    if (only && names_file(only))
        return ask_about_file(arena, arguments, only);

    _cleanup_(json_putp) json_object *request = request_for(arena, arguments, GPULIB_INTERFACE ".Explain",
                                                            strings_join(arena, arguments->operands, " "));
    return ask(arena, request);
}

int perform_explain(const Arguments *arguments) {
    _cleanup_(arena_done) Arena arena = {0};
    _cleanup_(json_putp) json_object *reply = ask_about_operands(&arena, arguments);
    return present(arguments, reply);
}
