/* What works now, and will not after the next boot or in the next container. */
#include <errno.h>

#include "base/escape.h"
#include "base/path.h"
#include "health/checkup.h"
#include "health/modules.h"

#define HOST_PATH_KEY "hostPath"

/* "-generic" or "-amd64". A kernel of another flavour, such as Arch's -lts, is not the running one's
 * successor. */
static const char *flavour_of(const char *release) {
    const char *dash = strrchr(release, '-');
    return dash && !is_digit(dash[1]) ? dash : "";
}

void check_next_kernel(Checkup *checkup) {
    const char *running = running_kernel(checkup->host);
    Strings installed = installed_kernels(checkup->host);
    const char *newest = NULL;
    FOR_EACH (release, installed)
        if (running && version_compare(release, running) > 0 &&
            (!newest || streq(flavour_of(release), flavour_of(running)) ||
             !streq(flavour_of(newest), flavour_of(running))))
            newest = release;
    /* With a driver container, no kernel has the module on the host's disk. */
    if (!newest || nvidia_module_file(checkup->host, newest) ||
        kernels_with_nvidia_module(checkup->host).n == 0)
        return;

    Finding head = {CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL, SEVERITY_WARNING, NVIDIA_LIBRARY, newest};
    Finding *finding = findings_add(
        checkup->arena, &checkup->findings, head,
        "The newest installed kernel, %s, has no NVIDIA module, so booting it will lose the GPU.", newest);
    advise_building_module(checkup, finding, newest);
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
    Strings paths = host_paths_in(arena, text && strstr(text, "nvidia.com/") ? text : "");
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
        hint_add_command(arena, hint, "nvidia-ctk cdi generate --output=%s", shell_quote(arena, spec));
}

void check_container_specs(Checkup *checkup) {
    FOR_STRINGS (pattern,
                 STRINGS("/etc/cdi/*.yaml", "/etc/cdi/*.json", "/run/cdi/*.yaml", "/run/cdi/*.json")) {
        Strings specs = host_glob(checkup->host, pattern);
        FOR_EACH (spec, specs)
            check_container_spec(checkup, spec);
    }
}
