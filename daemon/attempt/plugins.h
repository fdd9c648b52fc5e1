/* A plugin may rely on what its host has loaded: Python's symbols, libtorch, libjvm. */
#pragma once

#include "attempt/attempt.h"

/* The load's failures, less those that a host would make up for. These are listed as unchecked. */
Failures without_host_supplied(Attempt *attempt, const Load *load);
