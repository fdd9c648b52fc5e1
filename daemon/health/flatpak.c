/* Checked on 2026-12-31 against flatpak/flatpak 55ec5bd5 (common/flatpak-{dir,run,utils}.c), the
 * program 1.16.6, and flathub/org.freedesktop.Platform.GL.nvidia 62952f7 (build.sh). */
#include "health/flatpak.h"

#include "base/path.h"
#include "formats/unit-file.h"
#include "index/prefixes.h"

#define SYSTEM_INSTALLATION "/var/lib/flatpak"

enum {
    APPLICATIONS_MAX = 1024
};

static void add_further_installations(Host *host, const char *file, FlatpakInstallations *all) {
    Arena *arena = host_arena(host);
    const char *text = host_read_text(host, file) ?: "";
    Strings groups = key_file_groups(arena, text);
    FOR_EACH (group, groups) {
        const char *quoted = starts_with(group, "Installation \"");
        const char *path =
            quoted && ends_with(quoted, "\"") ? key_file_value(arena, text, group, "Path") : NULL;
        if (path && path_is_absolute(path))
            VEC_PUSH(arena, *all,
                     (FlatpakInstallation){
                         path, arena_printf(arena, "--installation=%s", text_trim(arena, quoted, "\""))});
    }
}

FlatpakInstallations flatpak_installations(Host *host, Environment environment) {
    Arena *arena = host_arena(host);
    FlatpakInstallations all = {0};
    if (!host_exists(host, "/usr/bin/flatpak") && !host_exists(host, "/usr/local/bin/flatpak"))
        return all;

    const char *users = named_prefix(host, environment, "FLATPAK_USER_DIR");
    const char *data = users ? NULL : data_home(host, environment);
    if (users || data)
        VEC_PUSH(arena, all,
                 (FlatpakInstallation){users ?: path_join(arena, data, "flatpak"), "--user", true});
    const char *system = named_prefix(host, environment, "FLATPAK_SYSTEM_DIR") ?: SYSTEM_INSTALLATION;
    VEC_PUSH(arena, all, (FlatpakInstallation){system, "--system"});
    Strings files = host_glob(host, "/etc/flatpak/installations.d/*.conf");
    FOR_EACH (file, files)
        add_further_installations(host, file, &all);
    return all;
}

const char *flatpak_driver_id(Arena *arena, const char *point, const char *module_version) {
    return arena_printf(arena, "%s.nvidia-%s", point, text_replace(arena, module_version, ".", "-"));
}

/* A deployment is KIND/ID/ARCH/BRANCH/active. These name its parts, counted from the end. */
enum {
    PART_BRANCH = 1,
    PART_ARCHITECTURE,
    PART_ID
};

static const char *part_of(Arena *arena, const char *deployment, size_t part) {
    Strings parts = text_words(arena, deployment, "/");
    return parts.items[parts.n - 1 - part];
}

Strings flatpak_installed_drivers(Host *host, FlatpakInstallations installations, const char *point) {
    Arena *arena = host_arena(host);
    Strings ids = {0};
    FOR_EACH (installation, installations) {
        Strings found = host_glob_in(host, installation.path,
                                     arena_printf(arena, "runtime/%s.nvidia-*/*/*/active", point));
        FOR_EACH (deployment, found)
            strings_add(arena, &ids, part_of(arena, deployment, PART_ID));
    }
    return ids;
}

const char *flatpak_mask_of(Host *host, const FlatpakInstallation *installation, const char *id) {
    Arena *arena = host_arena(host);
    const char *settings = host_read_text(host, path_join(arena, installation->path, "repo/config")) ?: "";
    Strings patterns = key_file_list(arena, settings, "core", "xa.masked");
    FOR_EACH (pattern, patterns) {
        const char *ref = starts_with(pattern, "runtime/") ?: pattern;
        if (matches_any(id, STRINGS(text_split(arena, ref, "/").items[0])))
            return pattern;
    }
    return NULL;
}

typedef struct Survey {
    Host *host;
    Arena *arena;
    FlatpakInstallations installations;
    const char *module_version;
    FlatpakGaps gaps;
} Survey;

/* An application or a runtime. */
typedef struct Deployment {
    const char *path;
    const FlatpakInstallation *installation;
    const char *metadata; /* NULL if it is not known */
} Deployment;

static Deployment deployment_at(const Survey *survey, const FlatpakInstallation *installation,
                                const char *path) {
    return (Deployment){path, installation,
                        host_read_text(survey->host, path_join(survey->arena, path, "metadata"))};
}

static Deployment runtime_of(const Survey *survey, const Deployment *application) {
    Arena *arena = survey->arena;
    const char *ref = key_file_value(arena, application->metadata ?: "", "Application", "runtime") ?: "";
    for (size_t i = 0; text_words(arena, ref, "/").n == PART_ID && i < survey->installations.n; i++) {
        const FlatpakInstallation *installation = &survey->installations.items[i];
        const char *path = arena_printf(arena, "%s/runtime/%s/active", installation->path, ref);
        if (host_directory(survey->host, path))
            return deployment_at(survey, installation, path);
    }
    return (Deployment){0};
}

typedef struct Permissions {
    bool dri;
    bool all;
} Permissions;

/* One that has a condition is taken as granted. */
static void apply_permissions(Arena *arena, const char *text, Permissions *permissions) {
    Strings devices = key_file_list(arena, text ?: "", "Context", "devices");
    FOR_EACH (device, devices) {
        if (matches_any(device, STRINGS("dri", "!dri", "if:dri:*")))
            permissions->dri = *device != '!';
        if (matches_any(device, STRINGS("all", "!all", "if:all:*")))
            permissions->all = *device != '!';
    }
}

/* The system's overrides are for its own applications. The user's are for all, and have the last word. */
static bool may_use_gpu(const Survey *survey, const Deployment *application) {
    Arena *arena = survey->arena;
    Permissions permissions = {.dri = !application->metadata};
    apply_permissions(arena, application->metadata, &permissions);
    for (size_t i = survey->installations.n; i-- > 0;) {
        const FlatpakInstallation *source = &survey->installations.items[i];
        if (!source->is_users && (application->installation->is_users || !streq(source->option, "--system")))
            continue;
        FOR_STRINGS (name, STRINGS("global", part_of(arena, application->path, PART_ID)))
            apply_permissions(
                arena,
                host_read_text(survey->host, arena_printf(arena, "%s/overrides/%s", source->path, name)),
                &permissions);
    }
    return permissions.dri || permissions.all;
}

/* Those in which the extensions of that point are sought; empty if it has no such point. */
static Strings branches_of(Arena *arena, const Deployment *owner, const char *point) {
    const char *text = owner->metadata ?: "";
    const char *group = arena_printf(arena, "Extension %s", point);
    if (!key_file_value(arena, text, group, "directory"))
        return (Strings){0};
    Strings branches = key_file_list(arena, text, group, "versions");
    return branches.n > 0 ? branches
                          : strings_of_one(arena, key_file_value(arena, text, group, "version")
                                                      ?: part_of(arena, owner->path, PART_BRANCH));
}

/* The directory of its files. One below "extension" was put there without flatpak. */
static Resolution find_extension(const Survey *survey, const char *id, const char *architecture,
                                 Strings branches) {
    Arena *arena = survey->arena;
    FOR_EACH (installation, survey->installations) {
        FOR_EACH (branch, branches) {
            const char *ref = arena_printf(arena, "%s/%s/%s", id, architecture, branch);
            FOR_STRINGS (path,
                         STRINGS(arena_printf(arena, "%s/extension/%s", installation.path, ref),
                                 arena_printf(arena, "%s/runtime/%s/active/files", installation.path, ref))) {
                Resolution place = host_resolve(survey->host, path);
                if (place.node || place.error == EACCES || error_is_unknown(place.error))
                    return place;
            }
        }
    }
    return (Resolution){ENOENT};
}

/* A distribution may supply its own libraries as the driver "host". What cannot be seen is not missed. */
static bool has_driver(const Survey *survey, const char *point, const char *architecture, Strings branches) {
    const char *id = flatpak_driver_id(survey->arena, point, survey->module_version);
    if (find_extension(survey, id, architecture, branches).error != ENOENT)
        return true;
    const Node *hosts =
        find_extension(survey, arena_printf(survey->arena, "%s.host", point), architecture, branches).node;
    return hosts && host_glob_in(survey->host, hosts->path, "lib/lib*nvidia*").n > 0;
}

/* In the system's installation, an extension serves the user's applications too. */
static void add_gap(Survey *survey, const char *point, const Deployment *owner,
                    const Deployment *application) {
    const char *id = flatpak_driver_id(survey->arena, point, survey->module_version);
    size_t at = 0;
    while (at < survey->gaps.n && !streq(survey->gaps.items[at].id, id))
        at++;
    if (at == survey->gaps.n)
        VEC_PUSH(survey->arena, survey->gaps, (FlatpakGap){id, owner->installation});
    FlatpakGap *gap = &survey->gaps.items[at];
    if (gap->installation->is_users)
        gap->installation = owner->installation;
    strings_add(survey->arena, &gap->applications, part_of(survey->arena, application->path, PART_ID));
}

/* Without the metadata, only an extension of another version shows that the point is in use. */
static bool has_only_other_versions(const Survey *survey, const char *point) {
    Strings ids = flatpak_installed_drivers(survey->host, survey->installations, point);
    return ids.n > 0 &&
           !strings_contain(ids, flatpak_driver_id(survey->arena, point, survey->module_version));
}

static void examine_application(Survey *survey, const Deployment *application) {
    if (!may_use_gpu(survey, application))
        return;
    Deployment runtime = runtime_of(survey, application);
    const char *architecture = part_of(survey->arena, application->path, PART_ARCHITECTURE);
    FOR_STRINGS (point, STRINGS(FLATPAK_GL, FLATPAK_GL32)) {
        const Deployment *owner = branches_of(survey->arena, &runtime, point).n > 0 ? &runtime : application;
        Strings branches = branches_of(survey->arena, owner, point);
        if (branches.n > 0 ? !has_driver(survey, point, architecture, branches)
                           : !runtime.metadata && has_only_other_versions(survey, point))
            add_gap(survey, point, owner, application);
    }
}

FlatpakGaps flatpak_gaps(Host *host, FlatpakInstallations installations, const char *module_version) {
    Survey survey = {host, host_arena(host), installations, module_version};
    for (size_t i = 0; i < installations.n; i++) {
        const FlatpakInstallation *installation = &installations.items[i];
        Strings paths = host_glob_in(host, installation->path, "app/*/*/*/active");
        if (paths.n > APPLICATIONS_MAX)
            host_add_blind_spot(host, installation->path, "it has more applications than gpulib reads");
        paths.n = MIN(paths.n, APPLICATIONS_MAX);
        FOR_EACH (path, paths) {
            Deployment application = deployment_at(&survey, installation, path);
            examine_application(&survey, &application);
        }
    }
    return survey.gaps;
}

FlatpakSandbox flatpak_sandbox_read(Host *host) {
    Arena *arena = host_arena(host);
    const char *text = host_read_text(host, "/.flatpak-info") ?: "";
    FlatpakSandbox sandbox = {key_file_value(arena, text, "Application", "name"),
                              key_file_value(arena, text, "Instance", "runtime-path"),
                              key_file_value(arena, text, "Instance", "app-path")};
    FOR_STRINGS (key, STRINGS("runtime-extensions", "app-extensions")) {
        Strings entries = key_file_list(arena, text, "Instance", key);
        FOR_EACH (entry, entries)
            VEC_PUSH(arena, sandbox.extensions, text_split(arena, entry, "=").items[0]);
    }

    Permissions permissions = {0};
    apply_permissions(arena, text, &permissions);
    sandbox.lacks_gpu_permission = sandbox.application && !permissions.dri && !permissions.all &&
                                   !host_exists(host, "/dev/dri") && !host_exists(host, "/dev/nvidiactl");
    return sandbox;
}

bool flatpak_sandbox_lacks_driver(Host *host, const FlatpakSandbox *sandbox, const char *point,
                                  const char *module_version) {
    Arena *arena = host_arena(host);
    const char *id = flatpak_driver_id(arena, point, module_version);
    bool has_point = false;
    FOR_EACH (extension, sandbox->extensions)
        has_point |= starts_with(extension, arena_printf(arena, "%s.", point)) != NULL;

    bool is_32_bit = streq(point, FLATPAK_GL32);
    Strings directories =
        host_glob(host, is_32_bit ? "/app/lib/i386-linux-gnu/GL" : "/usr/lib/*-linux-gnu/GL");
    FOR_EACH (directory, directories) {
        has_point = true;
        if (host_glob_in(host, directory, "host/lib/lib*nvidia*").n > 0 ||
            host_glob_in(host, directory, arena_printf(arena, "%s/*", strrchr(id, '.') + 1)).n > 0)
            return false;
    }
    return has_point && !strings_contain(sandbox->extensions, id);
}
