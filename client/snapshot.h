/* `gpulibctl snapshot`. */
#pragma once

#include "arguments.h"

int take_snapshot(const Arguments *arguments);
