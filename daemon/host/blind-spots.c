/* What a question could not see. */
#include "host/internal.h"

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
    case EACCES:
    case EPERM:
        return false;
    default:
        return true;
    }
}

BlindSpots host_blind_spots(const Host *host) {
    BlindSpots spots = host->disk->blind_spots;
    spots.capacity = spots.n;
    return spots;
}

void host_add_blind_spot(Host *host, const char *path, const char *reason) {
    Disk *disk = host->disk;
    FOR_EACH (spot, disk->blind_spots)
        if (streq(spot.path, path))
            return;
    VEC_PUSH(disk->arena, disk->blind_spots, (BlindSpot){path, reason});
}
