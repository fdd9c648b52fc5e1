/* What the configuration makes of a finding. */
#pragma once

#include "answer/answer.h"
#include "formats/configuration.h"

/* `library` may be NULL. */
bool configuration_silences(const Configuration *configuration, Cause cause, const char *subject,
                            const char *library);
bool configuration_blocks(const Configuration *configuration, const Finding *finding);
