/* The paths and the texts are from nvidia-installer 590.48.01, checked on 2026-12-31. */
#include "index/installer.h"

#include "base/path.h"
#include "catalog/families.h"
#include "formats/installer-log.h"
#include "host/text-excerpt.h"
#include "loader/file-strings.h"
#include "loader/processor.h"

#define BACKUP_DIRECTORY "/var/lib/nvidia"

enum {
    PROGRAM_BYTES_MAX = 8 << 20,
    HEAD_BYTES = 512,
};

/* The installer closes both to all but root. The service does without them, rather than refuse to answer. */
static const char *read_list(Host *host, const Node *directory) {
    bool is_service = host_options(host)->public_only;
    if (is_service && (~directory->mode & (S_IROTH | S_IXOTH)))
        return NULL;
    const Node *list = host_child(host, directory, "log");
    return list->error || (is_service && !(list->mode & S_IROTH)) ? NULL : host_read_text(host, list->path);
}

static const char *find_program(Host *host, const char *name) {
    FOR_STRINGS (directory, STRINGS("/usr/bin", "/usr/local/bin")) {
        const char *path = path_join(host_arena(host), directory, name);
        if (host_exists(host, path))
            return path;
    }
    return NULL;
}

static const char *version_of_program(Host *host, const char *path) {
    const Node *file = path ? host_resolve(host, path).node : NULL;
    const char *number = file && (file->mode & S_IROTH) && file->size <= PROGRAM_BYTES_MAX
                             ? file_number_after(host, file, "nvidia-installer:  version ")
                             : NULL;
    return number ? leading_driver_version(host_arena(host), number) : NULL;
}

static const char *keep_version(Arena *arena, const char *head, const void *data) {
    (void)data;
    const char *rest = (const char *)span_after(span_of_text(head), "installer version: ").data;
    return leading_driver_version(arena, rest ?: "") ?: "";
}

/* Each run writes this log anew, also one that installs nothing. So it is the last resort. */
static const char *version_of_last_run(Host *host) {
    const Node *log = host_resolve(host, "/var/log/nvidia-installer.log").node;
    TextExcerpt excerpt = {"version", HEAD_BYTES, keep_version, .part = TEXT_HEAD};
    const char *version = log && (log->mode & S_IROTH) ? host_text_excerpt(host, log->path, excerpt) : NULL;
    return version ? leading_driver_version(host_arena(host), version) : NULL;
}

static const RunInstallation *read_installation(Host *host) {
    Arena *arena = host_arena(host);
    const Node *directory = host_directory(host, BACKUP_DIRECTORY);
    if (!directory)
        return NULL;
    InstallerLog log = installer_log_parse(arena, read_list(host, directory) ?: "");
    const char *uninstaller = find_program(host, "nvidia-uninstall");
    const char *program = uninstaller ?: find_program(host, "nvidia-installer");
    if (!log.version && !program)
        return NULL;

    RunInstallation *run = ARENA_NEW(arena, RunInstallation, .files = log.installed);
    run->version = log.version ?: version_of_program(host, program) ?: version_of_last_run(host);
    run->file_name = arena_printf(arena, "NVIDIA-Linux-%s-%s.run", host_architecture(host)->name,
                                  run->version ?: "VERSION");
    if (program && host_resolve(host, program).root_only) {
        VEC_PUSH(arena, run->uninstaller, program);
        if (!uninstaller)
            VEC_PUSH(arena, run->uninstaller, "--uninstall");
    }
    return run;
}

const RunInstallation *run_installation(Host *host) {
    static const char key;
    struct {
        bool is_read;
        const RunInstallation *run;
    } *memo = host_memo(host, &key, sizeof(*memo));
    if (!memo->is_read)
        memo->run = read_installation(host);
    memo->is_read = true;
    return memo->run;
}

static bool is_where_installer_goes(const Node *entry) {
    static const char *const directories[] = {"/usr/lib", "/usr/lib32", "/usr/lib64", NULL};
    const Node *directory = streq(entry->parent->name, "vdpau") ? entry->parent->parent : entry->parent;
    directory = ends_with(directory->name, "-linux-gnu") ? directory->parent : directory;
    return matches_any(directory->path, directories);
}

bool run_installation_has(Host *host, const Node *entry) {
    const RunInstallation *run = run_installation(host);
    if (!run)
        return false;
    FOR_EACH (path, run->files)
        if (streq(path_basename(path), entry->name) && same_file(entry, host_entry(host, path)))
            return true;
    return run->version && streq_ptr(library_suffix(host_arena(host), entry->name), run->version) &&
           is_where_installer_goes(entry);
}

bool run_installation_has_lost(Host *host, const char *name) {
    const RunInstallation *run = run_installation(host);
    Strings files = run ? run->files : (Strings){0};
    FOR_EACH (path, files)
        if (streq(path_basename(path), name) && !host_exists(host, path))
            return true;
    return false;
}
