/* The command `diff`. */
#pragma once

#include "arguments.h"
#include "base/json.h"

int perform_diff(const Arguments *arguments);
/* As diff(1) has it. */
int status_of_diff(json_object *reply);
