/* `gpulibctl snapshot`. */
#pragma once

#include "arguments.h"

int perform_snapshot(const Arguments *arguments);
