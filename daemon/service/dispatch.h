/* From the bytes of a request to the message that answers it. */
#pragma once

#include "service/call.h"

enum {
    REQUEST_BYTES_MAX = 1 << 20,
    REQUEST_VALUES_MAX = 4096, /* json-c can need 266 MiB for 1 MiB of tiny values */
};

/* The text of the reply, valid until the next call; NULL if the caller wants none. `call` comes with all set
 * that the request does not tell. */
const char *dispatch(Call *call, const char *request);
