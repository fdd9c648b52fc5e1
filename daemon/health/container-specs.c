/* The CDI files, by which container runtimes mount the driver. */
#include <errno.h>

#include "base/escape.h"
#include "base/path.h"
#include "health/checkup.h"

#define HOST_PATH_KEY "hostPath"

static const char *without_comments(Arena *arena, const char *text) {
    Strings lines = text_words(arena, text, "\n");
    for (size_t i = 0; i < lines.n; i++) {
        const char *comment = lines.items[i][0] == '#' ? lines.items[i] : strstr(lines.items[i], " #");
        if (comment)
            lines.items[i] = arena_strndup(arena, lines.items[i], (size_t)(comment - lines.items[i]));
    }
    return strings_join(arena, lines, "\n");
}

/* The value of each such key, in YAML and in JSON alike. */
static Strings host_paths_in(Arena *arena, const char *text) {
    Strings paths = {0};
    for (const char *at = text; (at = strstr(at, HOST_PATH_KEY));) {
        at += strlen(HOST_PATH_KEY);
        at += strspn(at, "\"': \t");
        if (path_is_absolute(at))
            strings_add(arena, &paths,
                        text_trim(arena, arena_strndup(arena, at, strcspn(at, "\"'\n,}")), BLANKS));
    }
    return paths;
}

static void check_container_spec(Checkup *checkup, const char *spec) {
    Arena *arena = checkup->arena;
    const char *text = host_read_text(checkup->host, spec);
    Strings paths =
        host_paths_in(arena, text && strstr(text, "nvidia.com/") ? without_comments(arena, text) : "");
    Strings gone = {0};
    FOR_EACH (path, paths)
        /* Device nodes and sockets come and go. */
        if (!matches_any(path, STRINGS("/dev/*", "/run/*", "/var/run/*")) &&
            host_resolve(checkup->host, path).error == ENOENT)
            VEC_PUSH(arena, gone, path);
    if (gone.n == 0)
        return;

    Finding head = {CAUSE_STALE_CONTAINER_SPEC, SEVERITY_ERROR, NVIDIA_LIBRARY, spec};
    Finding *finding =
        findings_add(arena, &checkup->findings, head,
                     "%s mounts files that are gone, so no container that uses it will start.", spec);
    finding_add_evidence(arena, finding, "It names %s.", strings_summarize(arena, gone, 2));
    Hint *hint = finding_add_hint(arena, finding, true,
                                  "Generate it again. That is needed after every driver upgrade.");
    if (host_resolve(checkup->host, spec).root_only)
        hint_add_command(arena, hint,
                         STRINGS("nvidia-ctk", "cdi", "generate", arena_printf(arena, "--output=%s", spec)));
}

void check_container_specs(Checkup *checkup) {
    FOR_STRINGS (pattern,
                 STRINGS("/etc/cdi/*.yaml", "/etc/cdi/*.json", "/run/cdi/*.yaml", "/run/cdi/*.json")) {
        Strings specs = host_glob(checkup->host, pattern);
        FOR_EACH (spec, specs)
            check_container_spec(checkup, spec);
    }
}
