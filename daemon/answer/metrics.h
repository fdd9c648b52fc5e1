/* A reply to Doctor in Prometheus's text format. gpulibctl prints it, and the service keeps it in a file. */
#pragma once

#include "base/json.h"

const char *metrics_of_reply(Arena *arena, json_object *reply);
/* The metric that completes the text. It stands apart because the service renews it without a new reply. */
const char *metrics_of_check_time(Arena *arena, int64_t time);
