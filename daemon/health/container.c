#include "health/container.h"

#include "host/mounts.h"

static bool has_mark(Host *host, const ContainerMark *mark) {
    if (!mark->path || !host_exists(host, mark->path))
        return false;
    if (mark->text)
        return strstr(host_read_text(host, mark->path) ?: "", mark->text);
    const Mount *mount = mark->is_mounted ? host_mount_of(host, mark->path) : NULL;
    return !mark->is_mounted || (mount && streq(mount->point, mark->path));
}

/* A pod's variables come along when it enters the node's own root, where systemd has booted. */
static bool has_variable(Host *host, const ContainerKind *kind, Environment environment) {
    return kind->variable && !is_empty(environment_get(environment, kind->variable)) &&
           !host_directory(host, "/run/systemd/system");
}

static bool is_of_kind(Host *host, const ContainerKind *kind, Environment environment) {
    bool is_marked = has_variable(host, kind, environment);
    FOR_ROWS (mark, kind->marks)
        is_marked = is_marked || has_mark(host, mark);
    return is_marked && (!kind->further_mark.path || has_mark(host, &kind->further_mark));
}

const ContainerKind *container_of(Host *host, Environment environment, bool wsl) {
    FOR_ROWS (kind, container_kinds)
        /* systemd counts WSL itself as a container, of a kind that has no row. */
        if (!(wsl && kind->id == CONTAINER_UNKNOWN) && is_of_kind(host, kind, environment))
            return kind;
    return NULL;
}

/* A privileged container gets every node of the host's (daemon/oci_linux.go of moby/moby b985e2313a, read on
 * 2026-12-31), and no other is given the one for the host's memory. */
bool has_every_device(Host *host, const ContainerKind *kind) {
    return kind->shares_devices || host_exists(host, "/dev/mem");
}

bool is_part_of_image(Host *host, const Node *file) {
    const Mount *mount = host_options(host)->offline ? NULL : host_mount_of(host, file->path);
    return !mount || matches_any(mount->point, STRINGS("/", "/usr"));
}
