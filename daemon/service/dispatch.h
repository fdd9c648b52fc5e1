/* From the bytes of a request to the message that answers it. */
#pragma once

#include "service/call.h"

enum {
    REQUEST_BYTES_MAX = 1 << 20,
    REQUEST_VALUES_MAX = 4096, /* json-c can need 266 MiB for 1 MiB of tiny values */
};

/* NULL if the caller wants no reply. `call` comes with all but its parameters set. */
json_object *dispatch(Call *call, Span request);
