/* JNA, JCuda, JavaCPP and PyInstaller unpack a library, open it and remove it. That it is gone now is no
 * cause; only the loader's message is left to tell what was in its way. */
#include "base/path.h"
#include "host/mounts.h"
#include "trace/parts.h"

static bool is_gone(Host *host, const char *path) {
    return host_resolve(host, path).error == ENOENT;
}

static bool lay_on_noexec_mount(Host *host, const char *path) {
    const Mount *mount =
        is_gone(host, path) ? host_mount_of(host, host_resolve(host, path).obstacle->parent->path) : NULL;
    return mount && mount->noexec;
}

static bool was_never_there(const Suspect *suspect, const Symptom *symptom) {
    return !symptom || (symptom->kind == SYMPTOM_NOT_FOUND && streq_ptr(symptom->library, suspect->name));
}

/* The loader names a file that it could not map as it was asked for. */
static const char *in_removed_directory(Host *host, const Suspect *suspect) {
    const char *list = environment_get(suspect->surroundings.environment, "LD_LIBRARY_PATH");
    Strings directories = text_words(host_arena(host), list ? list : "", ":;");
    FOR_EACH (directory, directories)
        if (path_is_absolute(directory) && lay_on_noexec_mount(host, directory))
            return path_join(host_arena(host), directory, suspect->name);
    return NULL;
}

const char *removed_file(Host *host, const Suspect *suspect, const Symptom *symptom) {
    const TracedOpen *open = suspect->open;
    const char *path = NULL;
    if (open && open->mapped.n > 0)
        path = open->mapped.items[0];
    else if (open && was_never_there(suspect, symptom))
        return NULL;
    else if (has_slash(suspect->name))
        path = suspect->name;
    else if (symptom && symptom->kind == SYMPTOM_MAP_FAILED)
        return in_removed_directory(host, suspect);
    return path && is_gone(host, path) ? path : NULL;
}
