#include "ancestor.h"

#include <fcntl.h>

#include "base/notebook.h"
#include "base/path.h"

enum {
    GENERATIONS_MAX = 4,
    FILE_BYTES_MAX = 256 << 10,
};

/* The NUL-terminated words of one of its files; none if that is closed to us. */
static Strings words_of(Arena *arena, pid_t pid, const char *file) {
    _cleanup_close_ int fd = open(arena_printf(arena, "/proc/%d/%s", (int)pid, file), O_RDONLY | O_CLOEXEC);
    Buffer bytes = {0};
    char chunk[4096];
    for (ssize_t got; fd >= 0 && bytes.n < FILE_BYTES_MAX && (got = read(fd, chunk, sizeof(chunk))) > 0;)
        buffer_append(arena, &bytes, chunk, (size_t)got);

    Strings words = {0};
    for (size_t at = 0; at < bytes.n; at += strlen(VEC_LAST(words)) + 1)
        VEC_PUSH(arena, words, buffer_text(&bytes) + at);
    return words;
}

static pid_t parent_of(Arena *arena, pid_t pid) {
    Strings status = words_of(arena, pid, "status");
    const char *line = status.n > 0 ? strstr(status.items[0], "\nPPid:\t") : NULL;
    return line ? (pid_t)leading_number(line + strlen("\nPPid:\t")) : 0;
}

static bool is_kernel(Strings command) {
    return starts_notebook_kernel(command) || getenv("JPY_PARENT_PID");
}

/* A Python that builds a whole other environment for its child is asking about that one. */
static bool has_changed_loader_variables(Arena *arena, pid_t pid) {
    Strings theirs = words_of(arena, pid, "environ");
    FOR_EACH (assignment, theirs) {
        const char *name = arena_strndup(arena, assignment, strcspn(assignment, "="));
        bool shell_drops_it = matches_any(name, STRINGS("_", "OLDPWD", "PS[12]", "*[!A-Za-z0-9_]*"));
        if (!shell_drops_it && !getenv(name))
            return false;
    }
    FOR_STRINGS (name, STRINGS("LD_LIBRARY_PATH", "LD_PRELOAD"))
        if (theirs.n > 0 && !is_empty(getenv(name)) &&
            !strings_contain(theirs, arena_printf(arena, "%s=%s", name, getenv(name))))
            return true;
    return false;
}

pid_t python_ancestor(void) {
    _cleanup_(arena_done) Arena arena = {0};
    pid_t pid = getppid();
    for (int i = 0; i < GENERATIONS_MAX && pid > 0; i++, pid = parent_of(&arena, pid)) {
        Strings command = words_of(&arena, pid, "cmdline");
        const char *name = command.n > 0 ? path_basename(command.items[0]) : "";
        if (matches_any(name, STRINGS("python*", "ipython*")))
            return is_kernel(command) || has_changed_loader_variables(&arena, pid) ? pid : 0;
        /* `!command` and %%bash go through a shell. One with a prompt is the user's own, as in Jupyter's
         * terminal. */
        if (!matches_any(name, STRINGS("sh", "bash", "dash", "zsh")) ||
            (!strings_contain(command, "-c") && isatty(STDIN_FILENO)))
            return 0;
    }
    return 0;
}
