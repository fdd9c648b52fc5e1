/* What works now, and will not after the next boot or in the next container. */
#include <errno.h>

#include "base/escape.h"
#include "base/path.h"
#include "health/checkup.h"
#include "health/modules.h"

#define HOST_PATH_KEY "hostPath"

/* These are installed beside the usual kernel, and are not what the machine boots next. */
static bool is_side_line(const char *release, const char *running) {
    FOR_STRINGS (pattern, STRINGS("*-lts", "*-zen", "*-hardened", "*-rt*", "*+debug", "*-dbg", "*-cloud-*",
                                  "*-rescue-*"))
        if (matches_any(release, STRINGS(pattern)) != matches_any(running, STRINGS(pattern)))
            return true;
    return false;
}

static Finding *warn(Checkup *checkup, const char *release, const char *trouble) {
    Finding head = {CAUSE_MODULE_MISSING_FOR_NEXT_KERNEL, SEVERITY_WARNING, NVIDIA_LIBRARY, release};
    return findings_add(checkup->arena, &checkup->findings, head,
                        "The newest installed kernel, %s, has %s, so booting it will lose the GPU.", release,
                        trouble);
}

static void check_next_module(Checkup *checkup, const char *release, const char *file) {
    Arena *arena = checkup->arena;
    ModuleInfo info = module_info(checkup->host, file);
    if (info.version && checkup->library_version && !streq(info.version, checkup->library_version))
        finding_add_hint(arena,
                         warn(checkup, release,
                              arena_printf(arena, "NVIDIA's module %s, where the libraries are %s",
                                           info.version, checkup->library_version)),
                         true, "Install or build the module of %s for that kernel.",
                         checkup->library_version);
    else if (info.version && !info.has_signature && demands_signatures(checkup->host))
        finding_add_hint(arena,
                         warn(checkup, release, "an unsigned NVIDIA module, where a signature is demanded"),
                         true, "Sign %s with the key that you have enrolled.", file);
}

void check_next_kernel(Checkup *checkup) {
    const char *running = running_kernel(checkup->host);
    Strings installed = installed_kernels(checkup->host);
    const char *newest = NULL;
    FOR_EACH (release, installed)
        if (running && version_compare(release, running) > 0 && !is_side_line(release, running))
            newest = release;

    const char *file = newest ? nvidia_module_file(checkup->host, newest) : NULL;
    if (file)
        check_next_module(checkup, newest, file);
    /* With a driver container, no kernel has the module on the host's disk. */
    else if (newest && kernels_with_nvidia_module(checkup->host).n > 0)
        advise_building_module(checkup, warn(checkup, newest, "no NVIDIA module"), newest);
}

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
