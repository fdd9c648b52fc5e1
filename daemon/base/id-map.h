/* The ids of a user namespace, as user_namespaces(7) describes uid_map and gid_map. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

#define UNMAPPED_ID UINT32_MAX

typedef struct IdRange {
    uint32_t inside;
    uint32_t outside;
    uint32_t count;
} IdRange;

/* An empty one maps each id to itself. */
typedef VEC(IdRange) IdMap;

static inline uint32_t id_inside(IdMap map, uint32_t outside) {
    FOR_EACH (range, map)
        if (outside >= range.outside && outside - range.outside < range.count)
            return range.inside + (outside - range.outside);
    return map.n > 0 ? UNMAPPED_ID : outside;
}
