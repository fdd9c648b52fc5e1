/* A temporary file without a name, for what would not fit into memory. It is made at the first write. */
#pragma once

#include "base/span.h"

/* A zeroed one is ready. */
typedef struct Spill {
    bool is_open;
    int fd;
    int error; /* why nothing more can be written */
    uint64_t size;
    uint64_t room;
} Spill;

/* Returns where the bytes went, or a negative errno. */
int64_t spill_append(Spill *spill, Span bytes);
bool spill_read(const Spill *spill, uint64_t offset, void *buffer, size_t size);
void spill_done(Spill *spill);
