/* What a question could not see. */
#include "host/error-words.h"
#include "host/internal.h"

enum {
    BLIND_SPOTS_MAX = 100,
};

/* Any errno that is not known to describe the file, or our right to it, is taken to describe the attempt. */
bool error_is_unknown(int error) {
    switch (error) {
    case 0:
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENXIO:
    case ESRCH: /* below /proc, of a process that has ended */
    case EROFS: /* from access(2) */
    case EACCES:
    case EPERM:
        return false;
    default:
        return true;
    }
}

BlindSpots host_blind_spots(const Host *host) {
    BlindSpots spots = host->tree->blind_spots;
    spots.capacity = spots.n;
    return spots;
}

bool host_has_blind_spot(const Host *host, const char *path) {
    FOR_EACH (spot, host->tree->blind_spots)
        if (streq(spot.path, path))
            return true;
    return false;
}

void host_add_blind_spot(Host *host, const char *path, const char *reason) {
    Tree *tree = host->tree;
    if (tree->blind_spots.n >= BLIND_SPOTS_MAX) {
        path = "/";
        reason = "still more below it could not be read";
    }
    if (!host_has_blind_spot(host, path))
        VEC_PUSH(tree->arena, tree->blind_spots, (BlindSpot){path, reason});
}

const char *blind_spot_reason(Arena *arena, int error) {
    switch (error) {
    case ETIMEDOUT:
        return "it does not answer";
    case EFBIG:
        return "it is larger than gpulib reads";
    case ENOT_RECORDED:
        return error_words(error);
    default:
        return arena_printf(arena, "it cannot be read (%s)", strerror(error));
    }
}

/* On a network or FUSE mount, these say that the server is gone. */
static bool concerns_whole_mount(int error) {
    return error == EIO || error == ENOTCONN || error == ECONNABORTED || error == ETIMEDOUT ||
           error == EHOSTDOWN || error == EHOSTUNREACH || error == ESHUTDOWN;
}

bool host_misses_record(const Host *host) {
    return host->tree->misses_record;
}

int host_note_error(Host *host, const char *path, int error) {
    host->tree->misses_record |= error == ENOT_RECORDED;
    if (error_is_unknown(error)) {
        const Mount *mount = concerns_whole_mount(error) ? host_remote_mount_above(host, path) : NULL;
        host_add_blind_spot(host, mount ? arena_strdup(host_arena(host), mount->point) : path,
                            blind_spot_reason(host_arena(host), error));
    }
    return error == EACCES && host->options->identity ? ECLOSED_TO_US : error;
}
