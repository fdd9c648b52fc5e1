/* A recursive mount of the root brings the machine's own /proc, /sys, /dev and /run along. So everything is
 * read below it, and nothing of the container that we run in counts: its marks, its masks or its processes.
 */
#include "target/mounted-host.h"

#include "answer/acknowledgement.h"
#include "base/path.h"
#include "health/modules.h"
#include "host/error-words.h"
#include "host/mounts.h"

/* Without one of these, the kernel's side would look broken, or empty and fine. */
static const char *const kernel_mounts[] = {BOOT_ID_PATH, "/sys/bus", "/dev/null", NULL};

/* A hardened machine closes much that no verdict needs. But where one of these is closed, it would seem to
 * have no card or no driver, and so no fault. */
static const char *const needed_directories[] = {
    "/sys/bus/pci/devices", "/sys/module", "/proc/driver/nvidia", "/lib/modules", "/run/nvidia/driver", NULL};

static void note_if_closed(Host *host, const char *path, BlindSpots *spots) {
    Resolution directory = host_resolve(host, path);
    if ((directory.error ?: host_list_error(host, directory.node)) == EACCES)
        VEC_PUSH(host_arena(host), *spots, (BlindSpot){path, blind_spot_reason(host_arena(host), EACCES)});
}

static BlindSpots find_closed_directories(Host *host) {
    BlindSpots spots = {0};
    FOR_STRINGS (path, needed_directories)
        note_if_closed(host, path, &spots);
    const char *release = running_kernel(host);
    if (release && spots.n == 0)
        note_if_closed(host, path_join(host_arena(host), "/lib/modules", release), &spots);
    return spots;
}

/* Our own table would tell of the flags that the runtime has added, such as nosuid. */
static const MountTable *mounts_of_first_process(Host *host) {
    Arena *arena = host_arena(host);
    const char *text = host_read_kernel_text(host, "/proc/1/mountinfo");
    return ARENA_NEW(arena, MountTable, .fd = -1, .mounts = mounts_parse(arena, text ?: ""));
}

const char *mounted_host_adjust(Arena *arena, const char *root, HostOptions *options) {
    options->root = root;
    options->directory = "/";
    options->mounted = true;
    options->mounts = ARENA_NEW(arena, MountTable, .fd = -1);

    _cleanup_(host_closep) Host *host = NULL;
    int r = host_new(arena, options, &host);
    if (r < 0)
        return arena_printf(arena, "%s: %s", root, error_words(-r));
    FOR_STRINGS (path, kernel_mounts) {
        int error = host_resolve(host, path).error;
        if (error == ENOENT || error == ENOTDIR)
            return arena_printf(arena,
                                "%s: it has no %s. Mount the node's root recursively; an image takes --root",
                                root, path);
        if (error)
            return arena_printf(arena, "%s: its %s: %s", root, path, error_words(error));
    }
    options->mounts = mounts_of_first_process(host);
    options->blind_spots = find_closed_directories(host);

    /* As for root on that machine. What is closed to us is then unknown, and no fault. */
    Identity *superuser = ARENA_NEW(arena, Identity, .overrides_modes = true);
    VEC_PUSH(arena, superuser->groups, 0);
    options->identity = superuser;
    options->caller = 0;
    options->caller_group = 0;
    return NULL;
}
