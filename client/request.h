/* From the command line and our own surroundings to a request. */
#pragma once

#include "arguments.h"
#include "base/json.h"

/* Fills in a request's `context`. */
void describe_context(Arena *arena, const Arguments *arguments, json_object *context);
/* A call of the command's own method. */
json_object *build_request(Arena *arena, const Arguments *arguments);
