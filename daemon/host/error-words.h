/* An errno of a Host, for people. */
#pragma once

#include "host/host.h"

static inline const char *error_words(int error) {
    return error == ENOT_RECORDED ? "the snapshot does not hold it" : strerror(error);
}
